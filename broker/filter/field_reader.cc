#include "broker/filter/field_reader.h"

#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/wire_format_lite.h"

namespace tidings {

bool FieldReader::SkipValue() {
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(rest_.data()),
                                               static_cast<int>(rest_.size()));
  if (!google::protobuf::internal::WireFormatLite::SkipField(&input, tag_)) return false;
  rest_.remove_prefix(input.CurrentPosition());
  return true;
}

}  // namespace tidings
