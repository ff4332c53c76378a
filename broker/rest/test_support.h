#pragma once

#include <memory>
#include <string>

#include "absl/strings/str_replace.h"
#include "broker/api/call.h"
#include "broker/rest/json_reader.h"
#include "broker/rules/pubsub.h"
#include "common/status_macros.h"
#include "google/protobuf/io/gzip_stream.h"
#include "google/protobuf/io/zero_copy_stream_impl_lite.h"

namespace tidings {

// The names of the Publisher's and the Subscriber's methods, with empty handlers.
inline const Handlers& EveryMethod() {
  static const Handlers handlers = [] {
    Handlers all;
    const google::protobuf::FileDescriptor& file = *pubsub::Topic::descriptor()->file();
    for (int s = 0; s < file.service_count(); ++s) {
      const google::protobuf::ServiceDescriptor& service = *file.service(s);
      for (int m = 0; m < service.method_count(); ++m) {
        all[service.full_name() + "/" + service.method(m)->name()];
      }
    }
    return all;
  }();
  return handlers;
}

inline const google::protobuf::MethodDescriptor& MethodNamed(const std::string& name) {
  return *google::protobuf::DescriptorPool::generated_pool()->FindMethodByName(
      absl::StrReplaceAll(name, {{"/", "."}}));
}

inline std::unique_ptr<google::protobuf::Message> NewMessage(
    const google::protobuf::Descriptor* type) {
  return std::unique_ptr<google::protobuf::Message>(
      google::protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
}

inline absl::Status ReadJsonInto(absl::string_view json, google::protobuf::Message& message) {
  std::string wire;
  WireWriter out(wire);
  RETURN_IF_ERROR(ReadJson(json, *message.GetDescriptor(), out));
  return ParseRequest(wire, message);
}

inline std::string Gzip(const std::string& plain) {
  std::string compressed;
  google::protobuf::io::StringOutputStream sink(&compressed);
  google::protobuf::io::GzipOutputStream gzip(&sink);
  google::protobuf::io::CodedOutputStream(&gzip).WriteString(plain);
  gzip.Close();
  return compressed;
}

}  // namespace tidings
