#pragma once

#include <cstdint>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/string_view.h"
#include "google/protobuf/descriptor.h"
#include "google/protobuf/io/coded_stream.h"
#include "google/protobuf/wire_format_lite.h"

namespace tidings {

// Encodes a message field by field, which takes a fraction of the time of building it through
// reflection. As ever in protobuf, a field's last value counts, and messages merge.
class WireWriter {
 public:
  using Field = google::protobuf::FieldDescriptor;

  explicit WireWriter(std::string& wire) : wire_(wire) {}

  void AddVarint(const Field& field, int64_t value) {
    InsertAt(wire_.size(), field, Format::WIRETYPE_VARINT, value);
  }

  void AddBytes(const Field& field, absl::string_view bytes) {
    InsertAt(wire_.size(), field, Format::WIRETYPE_LENGTH_DELIMITED, bytes.size());
    wire_.append(bytes.data(), bytes.size());
  }

  // What `add_fields` adds to this writer becomes the message in `field`.
  absl::Status AddMessage(const Field& field, auto add_fields) {
    const size_t start = wire_.size();
    absl::Status status = add_fields();
    InsertAt(start, field, Format::WIRETYPE_LENGTH_DELIMITED, wire_.size() - start);
    return status;
  }

 private:
  using Format = google::protobuf::internal::WireFormatLite;
  using Output = google::protobuf::io::CodedOutputStream;

  void InsertAt(size_t position, const Field& field, Format::WireType type, uint64_t number) {
    uint8_t bytes[15];  // The longest tag and varint.
    const uint8_t* end =
        Output::WriteVarint64ToArray(number, Format::WriteTagToArray(field.number(), type, bytes));
    wire_.insert(position, reinterpret_cast<const char*>(bytes), end - bytes);
  }

  std::string& wire_;
};

}  // namespace tidings
