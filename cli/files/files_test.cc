#include <gmock/gmock.h>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "cli/files/line_splitter.h"
#include "cli/files/manifest_files.h"
#include "cli/files/manifest_writer.h"
#include "cli/files/resource_name.h"

// What is expected of YAML here is what kubectl 1.34 and its API server did with the same text.

namespace tidings::cli {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::SizeIs;
using ::testing::StartsWith;

constexpr char kTopic[] =
    "apiVersion: pubsub.tidings.dev/v1\nkind: Topic\nmetadata: {name: orders}\n";
constexpr char kJsonTopic[] =
    R"({"apiVersion": "pubsub.tidings.dev/v1", "kind": "Topic", "metadata": {"name": "orders"}})";

ManifestFiles Read(const std::string& text) {
  ManifestFiles files("shop", /*only_that=*/false);
  files.AddText("a.yaml", text);
  return files;
}

// `fields` start on line 6.
std::string Subscription(absl::string_view fields) {
  return absl::StrCat("apiVersion: pubsub.tidings.dev/v1\nkind: Subscription\n",
                      "metadata: {name: billing}\nspec:\n  topicRef: {name: orders}\n", fields,
                      "\n");
}

pubsub::Subscription Parsed(absl::string_view fields) {
  const ManifestFiles files = Read(Subscription(fields));
  EXPECT_THAT(files.errors(), IsEmpty()) << fields;
  return std::get<pubsub::Subscription>(files.manifests().at(0).manifest.spec->resource);
}

std::string Error(const std::string& text) { return Read(text).errors().at(0); }

std::vector<std::string> Ids(const std::string& text) {
  const ManifestFiles files = Read(text);
  EXPECT_THAT(files.errors(), IsEmpty()) << text;
  std::vector<std::string> ids;
  for (const ManifestFile& file : files.manifests()) ids.push_back(file.manifest.id.name);
  return ids;
}

std::string Renamed(absl::string_view text) {
  return absl::StrReplaceAll(text, {{"orders", "other"}});
}

std::string Utf16(absl::string_view ascii, bool little_endian) {
  std::string bytes = little_endian ? "\xFF\xFE" : "\xFE\xFF";
  for (const char c : ascii) bytes += little_endian ? std::string{c, 0} : std::string{0, c};
  return bytes;
}

TEST(ManifestFiles, EncodingsAndLineEndsMakeNoDifference) {
  const std::string bom = "\xEF\xBB\xBF";
  for (const std::string& text :
       {bom + kTopic, bom + kJsonTopic, absl::StrReplaceAll(kTopic, {{"\n", "\r\n"}}),
        Utf16(kTopic, true), Utf16(kJsonTopic, false), absl::StrCat("---\n", bom, kTopic),
        absl::StrCat("# caf\xE9\n", kTopic),
        absl::StrCat("---\n---\nnull\n---\n", kTopic, "...\n---")}) {
    EXPECT_THAT(Ids(text), ElementsAre("orders"));
  }
}

TEST(ManifestFiles, ListsAndSeriesOfJsonHoldSeveral) {
  const std::string other = Renamed(kJsonTopic);
  for (const std::string& text :
       {kJsonTopic + other, absl::StrCat(kJsonTopic, "\n---\n", other),
        absl::StrCat(R"({"apiVersion": "v1", "kind": "List", "items": [)", kJsonTopic, ",", other,
                     "]}"),
        std::string("apiVersion: pubsub.tidings.dev/v1\nkind: TopicList\n"
                    "items: [{metadata: {name: orders}}, {metadata: {name: other}}]")}) {
    EXPECT_THAT(Ids(text), ElementsAre("orders", "other"));
  }
}

TEST(ManifestFiles, JsonMayEscapeAnEmoji) {
  EXPECT_THAT(Ids(absl::StrReplaceAll(kJsonTopic, {{"orders", R"(\ud83d\ude00)"}})),
              ElementsAre("😀"));
}

TEST(ManifestFiles, ScalarsAreYaml11) {
  for (const char* yes : {"yes", "On", "y", "True", "!!bool 'yes'"}) {
    EXPECT_TRUE(Parsed(absl::StrCat("  retainAckedMessages: ", yes)).retain_acked_messages());
  }
  for (const char* no : {"N", "OFF", "~", ""}) {
    EXPECT_FALSE(Parsed(absl::StrCat("  retainAckedMessages: ", no)).retain_acked_messages());
  }
  for (const char* thirty : {"036", "0x1e", "0o36", "0b11110", "3_0", "30.0", "3e1", "+30"}) {
    EXPECT_EQ(Parsed(absl::StrCat("  ackDeadlineSeconds: ", thirty)).ack_deadline_seconds(), 30);
  }
  for (const char* wrong : {"'30'", "1:30", "30.5", "!!str 30", "! 30"}) {
    EXPECT_THAT(Error(Subscription(absl::StrCat("  ackDeadlineSeconds: ", wrong))),
                HasSubstr("it must be a whole number"));
  }
  EXPECT_THAT(Error(Subscription("  retainAckedMessages: tRue")), HasSubstr("true or false"));
  EXPECT_THAT(Error(Subscription("  resourceID: no")),
              HasSubstr("is false; it must be a string, so quote it"));
}

TEST(ManifestFiles, LaterKeyWinsAndFirstMergedMapWins) {
  const auto deadline = [](absl::string_view fields) {
    return Parsed(absl::StrReplaceAll(fields, {{"D", "ackDeadlineSeconds"}}))
        .ack_deadline_seconds();
  };
  EXPECT_EQ(deadline("  D: 20\n  D: 30"), 30);
  EXPECT_EQ(deadline("  <<: {D: 20}\n  D: 30"), 30);
  EXPECT_EQ(deadline("  D: 20\n  <<: {D: 30}"), 30);
  EXPECT_EQ(deadline("  <<: [&a {D: 30}, {D: 20}, *a, {D: 40}]"), 30);
  EXPECT_THAT(Error(Subscription("  '<<': {}")), HasSubstr("unknown field"));
}

TEST(ManifestFiles, WhatIsOverriddenIsPointedOut) {
  EXPECT_THAT(Read(Subscription("  <<: {filter: a}\n  filter: b")).notes(), IsEmpty());
  EXPECT_THAT(Read(kTopic + Renamed(kTopic)).notes(),
              testing::Contains(HasSubstr("is a --- missing")));
  const ManifestFiles twice = Read(absl::StrCat(kTopic, "---\n", kTopic));
  EXPECT_THAT(twice.manifests(), SizeIs(1));
  EXPECT_THAT(twice.notes(), ElementsAre(StartsWith("a.yaml:1: this manifest is ignored")));
}

TEST(ManifestFiles, TwoManifestsMayNotNameOneResource) {
  EXPECT_THAT(Error(absl::StrCat(kTopic, "---\n", Renamed(kTopic), "spec: {resourceID: orders}")),
              StartsWith("a.yaml:5: it clashes with the manifest at a.yaml:1"));
}

TEST(ManifestFiles, MisspellingHasItsLineAndTheNearestName) {
  EXPECT_EQ(
      Error(Subscription("  retryPolicy:\n    minimumBackof: 1s")),
      R"(a.yaml:7: unknown field "spec.retryPolicy.minimumBackof"; did you mean "minimumBackoff"?)");
  EXPECT_EQ(Error(absl::StrReplaceAll(kJsonTopic, {{", ", ",\n"}, {"\"name\"", "\n\"nmae\""}})),
            R"(a.yaml:4: unknown field "metadata.nmae"; did you mean "name"?)");
  for (const auto& [right, wrong] : {std::pair("apiVersion", "apiversion"),
                                     {"kind", "Kind"},
                                     {"metadata", "metdata"},
                                     {"Topic", "topic"}}) {
    EXPECT_THAT(Error(absl::StrReplaceAll(kTopic, {{right, wrong}})),
                HasSubstr(absl::StrCat("did you mean \"", right, "\"")));
  }
}

TEST(ManifestFiles, OtherGroupsAreSkippedButAMisspeltGroupIsNot) {
  const auto in = [](const char* group) {
    return Read(absl::StrReplaceAll(kTopic, {{"pubsub.tidings.dev/v1", group}}));
  };
  EXPECT_THAT(in("sns.services.k8s.aws/v1alpha1").notes(), ElementsAre(HasSubstr("1 Topic")));
  for (const char* group : {"v1", "pubsub.tidings.dev/v2", "pubsub.tidngs.dev/v1"}) {
    EXPECT_THAT(in(group).errors(), ElementsAre(HasSubstr("it must be pubsub.tidings.dev/v1")));
  }
}

TEST(ManifestFiles, SyntaxErrorHasItsLine) {
  EXPECT_THAT(Error(Subscription("\tfilter: a")), StartsWith("a.yaml:6: this is not valid YAML"));
  EXPECT_THAT(Error(Subscription("\tfilter: a")), HasSubstr("not tabs"));
  EXPECT_THAT(Error(Subscription("  filter: 'a")), HasSubstr("from line 6"));
  EXPECT_THAT(Error("a:\u00A0b\nc: d"), HasSubstr("line 1 has a no-break space"));
  EXPECT_THAT(Error("```yaml\na: b\n```"), HasSubstr("backticks"));
  EXPECT_THAT(Error("a: &x 1\n---\nb: *x"), StartsWith("a.yaml:3: no value before this"));
  EXPECT_THAT(Error(absl::StrCat(kJsonTopic, "\n", kJsonTopic, "\n{\"a\" 1}")),
              StartsWith("a.yaml:3: this is not valid JSON"));
}

TEST(ManifestFiles, BombsAreRefused) {
  std::string laughs = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n";
  std::string tower = "a0: &a0 []\n";
  for (int i = 1; i < 200; ++i) {
    const std::string last = absl::StrCat("*a", i - 1);
    absl::StrAppend(&laughs, "a", i, ": &a", i, " [", last, ", ", last, "]\n");
    absl::StrAppend(&tower, "a", i, ": &a", i, " [", last, "]\n");
  }
  EXPECT_THAT(Error(laughs), HasSubstr("with its aliases written out"));
  EXPECT_THAT(Error(tower), HasSubstr("nested more than 100 deep"));
  EXPECT_THAT(Error(std::string(1'000'000, '[')), HasSubstr("nested more than 100 deep"));
  EXPECT_THAT(Error("{\"a\":" + std::string(1'000'000, '[')),
              HasSubstr("nested more than 100 deep"));
  EXPECT_THAT(Error("%YAML 1.1\r%TAG !a! b\n---\na: b"),
              HasSubstr("%TAG directives are not supported"));
  EXPECT_THAT(Error("&a [*a]"), HasSubstr("has the anchor"));
}

TEST(ManifestWriter, AwkwardTextReadsBackTheSame) {
  pubsub::Subscription written = Parsed("  retryPolicy: {minimumBackoff: 0.5s}");
  written.set_name("projects/123/subscriptions/A_b%");
  written.set_topic("projects/123/topics/yes");
  written.set_filter("attributes.a = \"x: #\x1b\n\" ");
  for (const char* text : {"no", "null", "größe"}) (*written.mutable_labels())[text] = text;
  (*written.mutable_labels())["octal"] = "010";
  (*written.mutable_labels())["empty"] = "";

  const ManifestFiles files = Read(WriteManifest(written));
  ASSERT_THAT(files.errors(), IsEmpty());
  const Manifest& read = files.manifests().at(0).manifest;
  EXPECT_EQ(read.resource_name, written.name());
  EXPECT_THAT(read.id.name, testing::MatchesRegex("a-b--[0-9a-f]+"));
  EXPECT_EQ(read.spec->parent->manifest, (ManifestId{Kind::kTopic, "123", "yes"}));
  EXPECT_THAT(ChangedFields(read.spec->resource, written), IsEmpty());
  EXPECT_FALSE(FindImmutableChange(read.spec->resource, written).has_value());
}

TEST(ResourceName, TakesThreeForms) {
  for (const char* typed : {"orders", "shop/orders", "projects/shop/topics/orders"}) {
    EXPECT_EQ(ResolveName(Kind::kTopic, typed, "shop").value(), "projects/shop/topics/orders");
  }
  for (const char* typed : {"", "shop/", "a/b/c", "projects/shop/subscriptions/orders", "\xFF"}) {
    EXPECT_FALSE(ResolveName(Kind::kTopic, typed, "shop").ok()) << typed;
  }
}

absl::StatusOr<std::vector<std::string>> Split(absl::string_view input, size_t step) {
  LineSplitter splitter(/*max_line_bytes=*/5);
  std::vector<std::string> lines;
  for (size_t at = 0; at < input.size() + step; at += step) {
    if (at < input.size()) {
      splitter.buffer() += std::string(input.substr(at, step));
    } else {
      splitter.EndInput();
    }
    for (auto line = splitter.Next(); !line.ok() || line->has_value(); line = splitter.Next()) {
      if (!line.ok()) return line.status();
      lines.emplace_back(**line);
    }
  }
  return lines;
}

TEST(LineSplitter, LinesDoNotDependOnHowTheBytesArrive) {
  for (size_t step = 1; step < 20; ++step) {
    EXPECT_THAT(Split("\xEF\xBB\xBFone\r\n\n t\rw \n\xFF\xFE\nlast", step).value(),
                ElementsAre("one", "", " t\rw ", "\xFF\xFE", "last"));
    EXPECT_THAT(Split("a\n", step).value(), ElementsAre("a"));
    EXPECT_THAT(Split("a\n123456\n", step).status().ToString(), HasSubstr("line 2 is longer"));
    EXPECT_THAT(Split(Utf16("a\n", true), step).status().ToString(), HasSubstr("UTF-16"));
  }
}

}  // namespace
}  // namespace tidings::cli
