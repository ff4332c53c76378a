#include "cli/commands/commands.h"

#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "cli/command_line/parser.h"
#include "cli/commands/apply_plan.h"
#include "cli/commands/problems.h"
#include "cli/commands/redrive_batches.h"
#include "cli/commands/top_board.h"

namespace tidings::cli {
namespace {

using ::testing::ContainsRegex;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::StartsWith;

absl::StatusOr<Invocation> Parse(absl::string_view line) {
  return ParseCommandLine(AllCommands(), absl::StrSplit(line, ' '));
}

std::string ParseError(absl::string_view line) {
  return std::string(Parse(line).status().message());
}

TEST(CommandLine, MessagesStayAsTheyWereTyped) {
  const Arguments arguments =
      Parse("-n shop publish t [1,2] {} get -a k=[a,b] -5 -a j= -- --help ++").value().arguments;

  EXPECT_THAT(arguments.operands, ElementsAre("t", "[1,2]", "{}", "get", "-5", "--help", "++"));
  EXPECT_THAT(arguments.Values("attribute"), ElementsAre("k=[a,b]", "j="));
  EXPECT_EQ(arguments.Text("namespace"), "shop");
}

TEST(CommandLine, MistakesAreNamedWithTheWayOut) {
  EXPECT_EQ(ParseError("pubish t"), R"(unknown command "pubish"; did you mean "publish"?)");
  EXPECT_EQ(ParseError("apply --dryrun"),
            R"(unknown option "--dryrun"; did you mean "--dry-run"?)");
  EXPECT_THAT(ParseError("get -o yml"), HasSubstr(R"(did you mean "yaml"?)"));
  EXPECT_THAT(ParseError("pull"), StartsWith("SUBSCRIPTION is missing; usage: tidings pull"));
  EXPECT_THAT(ParseError("pull a b"), StartsWith(R"(unexpected argument "b")"));
  EXPECT_THAT(ParseError("pull a --limit 0"), HasSubstr("1 or more"));
  EXPECT_THAT(ParseError("pull a --wait 5"), HasSubstr("a duration such as"));
  EXPECT_THAT(ParseError("pull a --all --limit 2"), HasSubstr("excludes"));
  EXPECT_FALSE(Parse("apply -f a --dry-run=false").ok());
}

TEST(CommandLine, HelpOfEachCommandHasItsFlagsAndExamples) {
  for (const Command& command : AllCommands()) {
    const std::string help = Parse(command.name + " --help").value().text;
    EXPECT_EQ(Parse("help " + command.name).value().text, help);
    EXPECT_THAT(help, HasSubstr("Usage: tidings " + command.name));
    EXPECT_THAT(help, HasSubstr(command.examples.at(0)));
    for (const Flag& flag : command.flags) EXPECT_THAT(help, HasSubstr("--" + flag.name));
    for (const absl::string_view line : absl::StrSplit(help, '\n'))
      EXPECT_LE(line.size(), 100) << line;
  }
}

TEST(Completion, FollowsTheDefinitions) {
  const auto answer = [](absl::string_view line) {
    return AnswerCompletion(absl::StrSplit(line, ' '));
  };

  EXPECT_THAT(answer("-n shop pub"), StartsWith("publish\tPublish"));
  EXPECT_THAT(answer("apply --dr"), StartsWith("--dry-run\t"));
  EXPECT_EQ(answer("apply --dry-run -f "), ":files\n");
  EXPECT_EQ(answer("get -o "), "table\njson\nyaml\nname\n");
  EXPECT_EQ(answer("get -o json s"), "subscriptions\nsnapshots\n");
  EXPECT_EQ(answer("nonsense "), "");
}

// One manifest on each line.
std::vector<ManifestFile> Manifests(const std::vector<std::string>& kinds_and_fields) {
  std::string text = "{apiVersion: v1, kind: List, items: [";
  for (const std::string& rest : kinds_and_fields) {
    absl::StrAppend(&text, "{apiVersion: pubsub.tidings.dev/v1, kind: ", rest, "},\n");
  }
  ManifestFiles files("shop", /*only_that=*/false);
  files.AddText("a", text + "]}");
  EXPECT_THAT(files.errors(), IsEmpty());
  return files.manifests();
}

constexpr char kOrders[] = "Topic, metadata: {name: orders}";

std::string Billing(absl::string_view fields = "") {
  return absl::StrCat("Subscription, metadata: {name: billing}, spec: {topicRef: {name: orders}, ",
                      fields, "}");
}

std::map<std::string, Resource> Applied(const std::vector<ManifestFile>& files) {
  std::map<std::string, Resource> existing;
  for (Step& step : PlanApply(files, {}).steps) {
    if (auto* subscription = std::get_if<pubsub::Subscription>(&step.plan.desired)) {
      subscription->set_topic(step.plan.parent);
    }
    existing[step.file->manifest.resource_name] = step.plan.desired;
  }
  return existing;
}

TEST(ApplyPlan, BrokersErrorIsGivenInTheManifestsWords) {
  const auto error = [](const std::string& manifest) {
    return CheckValues(Manifests({manifest})).at(0);
  };

  EXPECT_THAT(error(Billing("\nackDeadlineSeconds: 700")),
              StartsWith("a:2: spec.ackDeadlineSeconds is 700"));
  EXPECT_THAT(error(Billing("\nretryPolicy: {\nminimumBackoff: 1h}")),
              StartsWith("a:3: spec.retryPolicy.minimumBackoff is"));
  EXPECT_THAT(error(Billing("\nfilter: 'a ='")), StartsWith("a:2: spec.filter"));
  EXPECT_THAT(error("Topic,\nmetadata: {name: ab}"), StartsWith("a:2: metadata.name is"));
}

TEST(ApplyPlan, ReferenceMeansTheManifestOrElseTheResource) {
  const auto renamed =
      Manifests({Billing(), "Topic, metadata: {name: orders}, spec: {resourceID: O_1}"});
  EXPECT_EQ(PlanApply(renamed, {}).steps.at(1).plan.parent, "projects/shop/topics/O_1");

  const auto alone = Manifests({Billing()});
  EXPECT_THAT(PlanApply(alone, Applied(Manifests({kOrders}))).errors, IsEmpty());
  EXPECT_THAT(PlanApply(alone, {}).errors,
              ElementsAre(HasSubstr("names the topic shop/orders, which neither")));
}

TEST(ApplyPlan, MissingDeadLetterTopicStopsOnlyAChangeOfThePolicy) {
  const auto files =
      Manifests({kOrders, Billing("deadLetterPolicy: {deadLetterTopicRef: {name: dead}}")});
  EXPECT_THAT(PlanApply(files, {}).errors, ElementsAre(HasSubstr("names the topic shop/dead")));

  const ApplyPlan again = PlanApply(files, Applied(files));
  EXPECT_THAT(again.errors, IsEmpty());
  EXPECT_THAT(again.notes, ElementsAre(HasSubstr("does not exist")));
}

TEST(ApplyPlan, SeekNeedsASnapshotOfItsOwnTopic) {
  const auto obstacle = [](absl::string_view source) {
    const auto files = Manifests(
        {Billing("seek: {id: a, snapshotRef: {name: before}}"), kOrders,
         "Topic, metadata: {name: refunds}",
         "Subscription, metadata: {name: other}, spec: {topicRef: {name: refunds}}",
         absl::StrCat("Snapshot, metadata: {name: before}, spec: {subscriptionRef: {name: ", source,
                      "}}")});
    return PlanApply(files, {}).steps.at(2).seek_obstacle;
  };
  EXPECT_EQ(obstacle("billing"), "");
  EXPECT_THAT(obstacle("other"), HasSubstr("of another topic, shop/refunds"));
}

TEST(RedriveBatches, EachKeyHasOneRequestInTheOrderOfArrival) {
  std::vector<pubsub::PubsubMessage> letters;
  for (const auto& [key, second] : {std::pair("a", 3), {"b", 2}, {"a", 1}}) {
    pubsub::PubsubMessage& letter = letters.emplace_back();
    letter.set_ordering_key(key);
    letter.mutable_publish_time()->set_seconds(second);
    (*letter.mutable_attributes())["CloudPubSubDeadLetterSourceDeliveryCount"] = "5";
    (*letter.mutable_attributes())["own"] = absl::StrCat(second);
  }
  const std::vector<RedriveBatch> batches = BatchForRedrive(letters, "t");

  ASSERT_EQ(batches.size(), 2);
  EXPECT_THAT(batches[0].sources, ElementsAre(2, 0));
  EXPECT_EQ(batches[0].request.messages(0).ShortDebugString(),
            R"(attributes { key: "own" value: "1" } ordering_key: "a")");
}

v1::BacklogUpdate Update(int second, std::optional<int64_t> received) {
  v1::BacklogUpdate update;
  update.mutable_time()->set_seconds(second);
  v1::SubscriptionBacklog& backlog = *update.add_changed();
  backlog.set_subscription("projects/shop/subscriptions/billing");
  if (received) backlog.add_regions()->mutable_totals()->set_received(*received);
  return update;
}

TEST(TopBoard, RateNeedsTwoKnownTotalsOfOneSubscription) {
  TopBoard board("");
  const auto frame = [&](int second, std::optional<int64_t> received) {
    board.Apply(Update(second, received));
    return board.NextFrame();
  };
  constexpr char kNoRates[] = "shop/billing +0 +0B +- +0 +0 +- +- +- +-\n";

  EXPECT_THAT(frame(10, 1000), ContainsRegex(kNoRates));
  EXPECT_THAT(frame(12, 1100), ContainsRegex(" 50 +0 +0 +0\n"));
  EXPECT_THAT(frame(13, std::nullopt), ContainsRegex("shop/billing( +\\?){9}\n"));
  EXPECT_THAT(frame(14, 1200), ContainsRegex(kNoRates));
  EXPECT_THAT(frame(15, 3), ContainsRegex(kNoRates));
}

TEST(Problems, BrokerThatWasScaledAwayIsNone) {
  v1::Cluster cluster;
  cluster.set_id("c");
  cluster.add_brokers()->set_node_id(3);
  cluster.set_needed_brokers(3);
  EXPECT_THAT(ClusterProblems(cluster), IsEmpty());

  cluster.set_needed_brokers(4);
  cluster.add_groups()->set_id(2);
  EXPECT_THAT(ClusterProblems(cluster), ElementsAre(StartsWith("broker 3 does not answer"),
                                                    StartsWith("no leader is known for shard 2")));
}

}  // namespace
}  // namespace tidings::cli
