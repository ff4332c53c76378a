#include "cli/files/yaml_events.h"

#include <yaml.h>

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "cli/files/yaml_scalar.h"
#include "common/check.h"
#include "common/status_macros.h"

namespace tidings::cli {
namespace {

std::string Text(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

int LineOf(const yaml_mark_t& mark) { return static_cast<int>(mark.line) + 1; }

absl::Status AddScalar(const yaml_event_t& event, NodeBuilder& builder) {
  const auto& scalar = event.data.scalar;
  const std::string text(reinterpret_cast<const char*>(scalar.value), scalar.length);
  const std::string tag = Text(scalar.tag);
  if (tag == "tag:yaml.org,2002:binary") return builder.Error("!!binary is not supported");
  const bool plain = tag.empty() && scalar.style == YAML_PLAIN_SCALAR_STYLE;
  const bool typed =
      tag == YAML_BOOL_TAG || tag == YAML_INT_TAG || tag == YAML_FLOAT_TAG || tag == YAML_NULL_TAG;
  return builder.AddScalar(plain || typed ? ResolvePlainScalar(text) : text, Text(scalar.anchor),
                           /*merge_key=*/plain && text == "<<");
}

absl::Status Add(const yaml_event_t& event, NodeBuilder& builder) {
  builder.MoveTo(LineOf(event.start_mark));
  switch (event.type) {
    case YAML_SCALAR_EVENT:
      return AddScalar(event, builder);
    case YAML_ALIAS_EVENT:
      return builder.AddAlias(Text(event.data.alias.anchor));
    case YAML_SEQUENCE_START_EVENT:
      return builder.Open(Node::List(), Text(event.data.sequence_start.anchor));
    case YAML_MAPPING_START_EVENT:
      return builder.Open(Node::Map(), Text(event.data.mapping_start.anchor));
    case YAML_SEQUENCE_END_EVENT:
    case YAML_MAPPING_END_EVENT:
      return builder.Close();
    default:
      return absl::OkStatus();
  }
}

absl::Status SyntaxError(const yaml_parser_t& parser, absl::string_view text,
                         NodeBuilder& builder) {
  builder.MoveTo(parser.error == YAML_READER_ERROR
                     ? std::ranges::count(text.substr(0, parser.problem_offset), '\n') + 1
                     : LineOf(parser.problem_mark));
  std::string message = absl::StrCat("this is not valid YAML: ",
                                     parser.problem != nullptr ? parser.problem : "out of memory");
  if (parser.context != nullptr && LineOf(parser.context_mark) != builder.line()) {
    absl::StrAppend(&message, ", ", parser.context, " from line ", LineOf(parser.context_mark));
  }
  if (parser.buffer.pointer != nullptr && *parser.buffer.pointer == '\t') {
    message += "; indent with spaces, not tabs";
  }
  return builder.Error(message);
}

}  // namespace

absl::Status ReadYaml(const std::string& text, NodeBuilder& builder) {
  yaml_parser_t parser;
  CHECK(yaml_parser_initialize(&parser) == 1);
  const absl::Cleanup free_parser = [&] { yaml_parser_delete(&parser); };
  yaml_parser_set_input_string(&parser, reinterpret_cast<const yaml_char_t*>(text.data()),
                               text.size());
  for (;;) {
    yaml_event_t event;
    if (yaml_parser_parse(&parser, &event) == 0) return SyntaxError(parser, text, builder);
    const absl::Cleanup free_event = [&] { yaml_event_delete(&event); };
    if (event.type == YAML_STREAM_END_EVENT) return absl::OkStatus();
    RETURN_IF_ERROR(Add(event, builder));
  }
}

}  // namespace tidings::cli
