#include "cli/files/yaml_events.h"

#include <yaml.h>

#include <algorithm>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/ascii.h"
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

int LineAt(absl::string_view text, size_t offset) {
  return static_cast<int>(std::ranges::count(text.substr(0, offset), '\n')) + 1;
}

// kubectl takes no directives, and libyaml needs minutes for a file that is full of these.
absl::Status RefuseTagDirectives(absl::string_view text, NodeBuilder& builder) {
  for (size_t at = 0; (at = text.find("%TAG", at)) != absl::string_view::npos; ++at) {
    if (at > 0 && absl::ascii_isprint(text[at - 1])) continue;
    builder.MoveTo(LineAt(text, at));
    return builder.Error("%TAG directives are not supported; remove it");
  }
  return absl::OkStatus();
}

// The usual causes that the parser's own words hide.
std::string Hint(const yaml_parser_t& parser, absl::string_view text) {
  const char next = parser.buffer.pointer != nullptr ? *parser.buffer.pointer : 0;
  if (next == '\t') return "; indent with spaces, not tabs";
  if (next == '`') return "; remove the backticks of Markdown";
  const size_t space = text.find("\u00A0");
  if (space == absl::string_view::npos) return "";
  return absl::StrCat("; line ", LineAt(text, space),
                      " has a no-break space, which is no space in YAML");
}

absl::Status SyntaxError(const yaml_parser_t& parser, absl::string_view text,
                         NodeBuilder& builder) {
  builder.MoveTo(parser.error == YAML_READER_ERROR ? LineAt(text, parser.problem_offset)
                                                   : LineOf(parser.problem_mark));
  std::string message = absl::StrCat("this is not valid YAML: ",
                                     parser.problem != nullptr ? parser.problem : "out of memory");
  if (parser.context != nullptr && LineOf(parser.context_mark) != builder.line()) {
    absl::StrAppend(&message, ", ", parser.context, " from line ", LineOf(parser.context_mark));
  }
  return builder.Error(message + Hint(parser, text));
}

}  // namespace

absl::Status ReadYaml(const std::string& text, NodeBuilder& builder) {
  RETURN_IF_ERROR(RefuseTagDirectives(text, builder));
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
