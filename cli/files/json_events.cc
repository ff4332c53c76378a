#include "cli/files/json_events.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <sstream>
#include <utility>

namespace tidings::cli {
namespace {

class JsonEvents final : public nlohmann::json::json_sax_t {
 public:
  JsonEvents(const std::string& text, NodeBuilder& builder)
      : text_(text), stream_(text), builder_(builder) {}

  absl::Status Read() {
    while (status_.ok() && !(stream_ >> std::ws).eof()) {
      nlohmann::json::sax_parse(stream_, this, nlohmann::json::input_format_t::json,
                                /*strict=*/false);
    }
    return status_;
  }

  bool null() override { return Scalar({}); }
  bool boolean(bool value) override { return Scalar(value); }
  bool number_integer(int64_t value) override { return Scalar(value); }
  bool number_unsigned(uint64_t value) override {
    return value <= INT64_MAX ? Scalar(static_cast<int64_t>(value))
                              : Scalar(static_cast<double>(value));
  }
  bool number_float(double value, const std::string&) override { return Scalar(value); }
  bool string(std::string& value) override { return Scalar(std::move(value)); }
  bool binary(binary_t&) override { return Keep(Here().Error("JSON has no binary values")); }
  bool key(std::string& name) override { return Scalar(std::move(name)); }
  bool start_object(size_t) override { return Keep(Here().Open(Node::Map())); }
  bool start_array(size_t) override { return Keep(Here().Open(Node::List())); }
  bool end_object() override { return Keep(Here().Close()); }
  bool end_array() override { return Keep(Here().Close()); }
  bool parse_error(size_t, const std::string&, const nlohmann::json::exception&) override {
    return Keep(Here().Error(
        "this is not valid JSON; look for a comment, or a missing comma, quote or bracket"));
  }

 private:
  // The parser tells no positions, but it reads no further than it must.
  NodeBuilder& Here() {
    const size_t read = text_.size() - std::max<std::streamsize>(stream_.rdbuf()->in_avail(), 0);
    const size_t last = std::max(read, counted_ + 1) - 1;
    builder_.MoveTo(builder_.line() +
                    std::count(text_.begin() + counted_, text_.begin() + last, '\n'));
    counted_ = last;
    return builder_;
  }

  bool Scalar(Node::Value value) { return Keep(Here().AddScalar(std::move(value))); }

  bool Keep(absl::Status status) {
    status_ = std::move(status);
    return status_.ok();
  }

  const std::string& text_;
  std::istringstream stream_;
  NodeBuilder& builder_;
  size_t counted_ = 0;  // The lines before this offset are in the builder's count.
  absl::Status status_;
};

}  // namespace

absl::Status ReadJson(const std::string& text, NodeBuilder& builder) {
  return JsonEvents(text, builder).Read();
}

}  // namespace tidings::cli
