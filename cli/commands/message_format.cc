#include "cli/commands/message_format.h"

#include <map>
#include <nlohmann/json.hpp>

#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "cli/terminal/console.h"
#include "cli/terminal/escape.h"
#include "common/proto_time.h"

namespace tidings::cli {
namespace {

std::map<std::string, std::string> SortedAttributes(const pubsub::PubsubMessage& message) {
  return {message.attributes().begin(), message.attributes().end()};
}

std::string PublishTime(const pubsub::PubsubMessage& message, absl::string_view format) {
  return absl::FormatTime(format, FromProto(message.publish_time()), absl::UTCTimeZone());
}

std::string AsText(const pubsub::PubsubMessage& message, int delivery_attempt) {
  std::string line =
      absl::StrCat(PublishTime(message, "%Y-%m-%dT%H:%M:%E3SZ"), " id=", message.message_id());
  if (!message.ordering_key().empty()) absl::StrAppend(&line, " key=", message.ordering_key());
  if (delivery_attempt > 0) absl::StrAppend(&line, " attempt=", delivery_attempt);
  if (!message.attributes().empty()) {
    absl::StrAppend(&line, " {",
                    absl::StrJoin(SortedAttributes(message), ", ", absl::PairFormatter("=")), "}");
  }
  absl::StrAppend(&line, "  ", message.data());
  return EscapeControls(line) + "\n";
}

std::string AsJson(const pubsub::PubsubMessage& message, int delivery_attempt) {
  nlohmann::ordered_json object;
  object["messageId"] = message.message_id();
  object["publishTime"] = PublishTime(message, "%Y-%m-%dT%H:%M:%E6SZ");
  if (!message.ordering_key().empty()) object["orderingKey"] = message.ordering_key();
  if (delivery_attempt > 0) object["deliveryAttempt"] = delivery_attempt;
  if (!message.attributes().empty()) object["attributes"] = SortedAttributes(message);
  object["data"] = absl::Base64Escape(message.data());
  return object.dump(-1, ' ', /*ensure_ascii=*/false, nlohmann::json::error_handler_t::replace) +
         "\n";
}

}  // namespace

Flag MessageFormatFlag() {
  return {.name = "output",
          .letter = 'o',
          .takes = Takes::kChoice,
          .value_name = "FORMAT",
          .help = "The format (text on a terminal, else data)",
          .choices = {"text", "data", "raw", "json"}};
}

MessageFormat ChooseMessageFormat(const Arguments& arguments) {
  const std::string name = arguments.Text("output");
  if (name == "json") return MessageFormat::kJson;
  if (name == "raw") return MessageFormat::kRaw;
  const bool text = name.empty() ? OutputIsTerminal() : name == "text";
  return text ? MessageFormat::kText : MessageFormat::kData;
}

std::string FormatMessage(MessageFormat format, const pubsub::PubsubMessage& message,
                          int delivery_attempt) {
  if (format == MessageFormat::kText) return AsText(message, delivery_attempt);
  if (format == MessageFormat::kJson) return AsJson(message, delivery_attempt);
  return absl::StrCat(message.data(), format == MessageFormat::kData ? "\n" : "");
}

}  // namespace tidings::cli
