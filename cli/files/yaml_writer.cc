#include "cli/files/yaml_writer.h"

#include <yaml.h>

#include <nlohmann/json.hpp>

#include "cli/files/yaml_scalar.h"
#include "common/check.h"

namespace tidings::cli {
namespace {

int AddScalar(yaml_document_t& document, const std::string& text, bool quoted) {
  return yaml_document_add_scalar(&document, nullptr,
                                  reinterpret_cast<const yaml_char_t*>(text.data()),
                                  static_cast<int>(text.size()),
                                  quoted ? YAML_DOUBLE_QUOTED_SCALAR_STYLE : YAML_ANY_SCALAR_STYLE);
}

// libyaml quotes what its syntax needs, but not what would read as another type.
int AddString(yaml_document_t& document, const std::string& text) {
  return AddScalar(document, text, !std::holds_alternative<std::string>(ResolvePlainScalar(text)));
}

int Add(yaml_document_t& document, const nlohmann::ordered_json& value) {
  if (value.is_string()) return AddString(document, value.get<std::string>());
  if (!value.is_object()) return AddScalar(document, value.dump(), /*quoted=*/false);
  const int map = yaml_document_add_mapping(&document, nullptr, YAML_BLOCK_MAPPING_STYLE);
  for (const auto& item : value.items()) {
    const int key = AddString(document, item.key());
    CHECK(yaml_document_append_mapping_pair(&document, map, key, Add(document, item.value())) == 1);
  }
  return map;
}

int Append(void* text, unsigned char* bytes, size_t size) {
  static_cast<std::string*>(text)->append(reinterpret_cast<const char*>(bytes), size);
  return 1;
}

}  // namespace

std::string WriteYaml(const nlohmann::ordered_json& value) {
  yaml_document_t document;
  CHECK(yaml_document_initialize(&document, nullptr, nullptr, nullptr, /*start_implicit=*/0,
                                 /*end_implicit=*/1) == 1);
  Add(document, value);

  std::string text;
  yaml_emitter_t emitter;
  CHECK(yaml_emitter_initialize(&emitter) == 1);
  yaml_emitter_set_output(&emitter, Append, &text);
  yaml_emitter_set_unicode(&emitter, 1);
  yaml_emitter_set_width(&emitter, -1);
  CHECK(yaml_emitter_dump(&emitter, &document) == 1);  // Which frees the document.
  yaml_emitter_delete(&emitter);
  return text;
}

}  // namespace tidings::cli
