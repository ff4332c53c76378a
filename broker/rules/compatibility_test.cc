// Holds the tables of docs/compatibility.md against the protos and the rules.

#include <gmock/gmock.h>

#include <fstream>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "broker/rules/snapshot_rules.h"
#include "broker/rules/subscription_rules.h"
#include "broker/rules/test_support.h"
#include "broker/rules/topic_rules.h"

namespace tidings {
namespace {

using google::protobuf::Descriptor;
using google::protobuf::FieldDescriptor;
using google::protobuf::Message;
using ::testing::AnyOf;

using Path = std::vector<const FieldDescriptor*>;

std::vector<std::string> CodeSpans(const std::string& cell) {
  const std::vector<std::string> parts = absl::StrSplit(cell, '`');
  std::vector<std::string> spans;
  for (size_t i = 1; i < parts.size(); i += 2) spans.push_back(parts[i]);
  return spans;
}

// The status of each Service.Method and Message.field. An empty first cell repeats the one above.
std::map<std::string, std::string> ReadPage() {
  std::map<std::string, std::string> statuses;
  std::vector<std::string> owners;
  std::ifstream page(COMPATIBILITY_PAGE);
  for (std::string line; std::getline(page, line);) {
    const std::vector<std::string> cells = absl::StrSplit(line, '|');
    if (cells.size() != 6) continue;
    if (!CodeSpans(cells[1]).empty()) owners = CodeSpans(cells[1]);
    for (const std::string& owner : owners) {
      for (const std::string& name : CodeSpans(cells[2])) {
        statuses[owner + "." + name] = std::string(absl::StripAsciiWhitespace(cells[3]));
      }
    }
  }
  return statuses;
}

bool IsPubsubMessage(const Descriptor* type) {
  return type != nullptr && type->file() == pubsub::Topic::descriptor()->file() &&
         !type->options().map_entry();
}

std::string NameOf(const FieldDescriptor* field) {
  return field->containing_type()->name() + "." + field->name();
}

// Gives `field` a value that is not empty. In a message, that is its first field.
void Fill(Message& message, const FieldDescriptor* field) {
  const google::protobuf::Reflection& reflection = *message.GetReflection();
  if (field->message_type() != nullptr) {
    Message& child = field->is_repeated() ? *reflection.AddMessage(&message, field)
                                          : *reflection.MutableMessage(&message, field);
    if (field->message_type()->field_count() > 0) Fill(child, field->message_type()->field(0));
    return;
  }
  const std::string value = field->type() == FieldDescriptor::TYPE_STRING ? "'x'" : "1";
  ASSERT_TRUE(google::protobuf::TextFormat::ParseFieldValueFromString(value, field, &message));
}

template <typename Resource>
Resource With(Resource resource, const Path& path) {
  Message* parent = &resource;
  for (size_t i = 0; i + 1 < path.size(); ++i) {
    parent = parent->GetReflection()->MutableMessage(parent, path[i]);
  }
  Fill(*parent, path.back());
  return resource;
}

class CompatibilityPage : public testing::Test {
 protected:
  std::string StatusOf(const std::string& name) const {
    return page_.contains(name) ? page_.at(name) : "missing from the page";
  }

  // The way to each field of `type`, and to the fields inside those that work.
  std::vector<Path> PathsIn(const Descriptor* type) const {
    std::vector<Path> paths;
    for (int i = 0; i < type->field_count(); ++i) {
      const FieldDescriptor* field = type->field(i);
      paths.push_back({field});
      if (!IsPubsubMessage(field->message_type()) || StatusOf(NameOf(field)) != "works") continue;
      for (Path& inner : PathsIn(field->message_type())) {
        inner.insert(inner.begin(), field);
        paths.push_back(inner);
      }
    }
    return paths;
  }

  // Sets each field of a valid resource in turn, and passes it to `check` with a mask that covers
  // it.
  template <typename Resource, typename Check>
  void ExpectTrueStatuses(const Resource& valid, Check check) const {
    for (const Path& path : PathsIn(Resource::descriptor())) {
      const std::string status = StatusOf(NameOf(path.back()));
      SCOPED_TRACE(NameOf(path.back()) + " is listed as: " + status);
      google::protobuf::FieldMask mask;
      mask.add_paths(path.front()->name());
      const absl::Status result = check(With(valid, path), mask);
      if (status == "refused") {
        EXPECT_TRUE(Fails(result, path.back()->name(), absl::StatusCode::kUnimplemented));
      } else if (status == "output") {
        EXPECT_TRUE(Passes(result));
      } else {
        EXPECT_FALSE(absl::IsUnimplemented(result)) << result;  // The value is often invalid.
      }
    }
  }

  const std::map<std::string, std::string> page_ = ReadPage();
};

TEST_F(CompatibilityPage, ListsEveryMethodAndFieldAndNothingElse) {
  std::set<std::string> names;
  for (const std::string service_name : {"Publisher", "Subscriber"}) {
    const auto* service = pubsub::Topic::descriptor()->file()->FindServiceByName(service_name);
    for (int i = 0; i < service->method_count(); ++i) {
      const auto* method = service->method(i);
      names.insert(service_name + "." + method->name());
      for (const Descriptor* type : {method->input_type(), method->output_type()}) {
        for (const Path& path : PathsIn(type)) names.insert(NameOf(path.back()));
      }
    }
  }

  for (const std::string& name : names) {
    EXPECT_THAT(StatusOf(name), AnyOf("works", "output", "refused")) << name;
  }
  for (const auto& [name, status] : page_) {
    EXPECT_TRUE(names.contains(name)) << "the protos have no " << name;
  }
}

TEST_F(CompatibilityPage, IsRightAboutTopics) {
  const auto valid = FromText<pubsub::Topic>("name: 'projects/p/topics/orders'");

  ExpectTrueStatuses(valid,
                     [](const auto& topic, const auto&) { return NewTopic(topic).status(); });
  ExpectTrueStatuses(valid, [&](const auto& topic, const auto& mask) {
    pubsub::UpdateTopicRequest request;
    *request.mutable_topic() = topic;
    *request.mutable_update_mask() = mask;
    return UpdatedTopic(valid, request).status();
  });
}

TEST_F(CompatibilityPage, IsRightAboutSubscriptions) {
  const auto valid = FromText<pubsub::Subscription>(
      "name: 'projects/p/subscriptions/billing' topic: 'projects/p/topics/orders'");

  ExpectTrueStatuses(valid, [](const auto& subscription, const auto&) {
    return NewSubscription(subscription).status();
  });
  ExpectTrueStatuses(valid, [&](const auto& subscription, const auto& mask) {
    pubsub::UpdateSubscriptionRequest request;
    *request.mutable_subscription() = subscription;
    *request.mutable_update_mask() = mask;
    return UpdatedSubscription(*NewSubscription(valid), request).status();
  });
}

TEST_F(CompatibilityPage, IsRightAboutSnapshots) {
  ExpectTrueStatuses(
      FromText<pubsub::CreateSnapshotRequest>(
          "name: 'projects/p/snapshots/before' subscription: 'projects/p/subscriptions/billing'"),
      [](const auto& request, const auto&) { return CheckCreateSnapshot(request); });
}

}  // namespace
}  // namespace tidings
