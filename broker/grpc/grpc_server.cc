#include "broker/grpc/grpc_server.h"

#include <grpc/support/log.h>
#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/grpcpp.h>
#include <grpcpp/impl/codegen/server_callback_handlers.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <deque>

#include "absl/time/clock.h"
#include "broker/grpc/buffers.h"
#include "broker/grpc/grpc_stream.h"
#include "common/check.h"
#include "common/grpc_status.h"
#include "common/log.h"
#include "common/quote.h"

namespace tidings {
namespace {

using grpc::ByteBuffer;
using grpc::CallbackServerContext;
using Acceptor = grpc::experimental::ExternalConnectionAcceptor;

constexpr int kKeepaliveMs = 60'000;

// Ends a streaming call at once. It frees itself.
class Refusal final : public RawReactor {
 public:
  explicit Refusal(const absl::Status& status) { Finish(ToGrpc(status)); }

 private:
  void OnDone() override { delete this; }
};

class GrpcCall final : public Call {
 public:
  GrpcCall(OpenCalls& calls, CallbackServerContext& context, ByteBuffer& response)
      : ticket_(calls.Enter()),
        context_(context),
        reactor_(context.DefaultReactor()),
        response_(response) {}

  static grpc::ServerUnaryReactor* Serve(OpenCalls& calls, const Handler& handler,
                                         CallbackServerContext* context, const ByteBuffer* request,
                                         ByteBuffer* response) {
    auto* call = new GrpcCall(calls, *context, *response);
    grpc::ServerUnaryReactor* reactor = call->reactor_;
    const FlatBytes bytes(*request);
    absl::Status status = call->ticket_ ? bytes.status() : OpenCalls::Refusal();
    if (status.ok()) status = handler(bytes.view(), *call);
    if (!status.ok()) call->Finish(status);
    return reactor;
  }

  absl::Duration TimeLeft() const override {
    return absl::FromChrono(context_.deadline()) - absl::Now();
  }

  bool IsCancelled() const override { return context_.IsCancelled(); }

  // Python's channel to an emulator takes 8 KiB of trailers, in which the details are base64.
  size_t RoomForDetails() const override {
    const auto& metadata = context_.client_metadata();
    const auto agent = metadata.find("user-agent");
    const bool is_python =
        agent != metadata.end() && agent->second.find("grpc-python") != grpc::string_ref::npos;
    return is_python ? 4 << 10 : Call::RoomForDetails();
  }

  void Finish(absl::StatusOr<std::string> response) override {
    const grpc::Status status = ToGrpc(response.status());
    if (response.ok()) response_ = ToBuffer(*std::move(response));
    reactor_->Finish(status);
    delete this;
  }

 private:
  const OpenCalls::Ticket ticket_;
  CallbackServerContext& context_;
  grpc::ServerUnaryReactor* const reactor_;
  ByteBuffer& response_;
};

// Registers methods as generated code does, but by name and on raw bytes.
class RawService final : public grpc::Service {
 public:
  void Add(const std::string& name, const Handler& handler, OpenCalls& calls) {
    Register(name, grpc::internal::RpcMethod::NORMAL_RPC,
             new grpc::internal::CallbackUnaryHandler<ByteBuffer, ByteBuffer>(
                 std::bind_front(GrpcCall::Serve, std::ref(calls), handler)));
  }

  void Add(const std::string& name, const StreamHandlers::mapped_type& make_handler,
           OpenCalls& calls) {
    Register(name, grpc::internal::RpcMethod::BIDI_STREAMING,
             new grpc::internal::CallbackBidiHandler<ByteBuffer, ByteBuffer>(
                 [make_handler, &calls](CallbackServerContext*) -> RawReactor* {
                   OpenCalls::Ticket ticket = calls.Enter();
                   if (!ticket) return new Refusal(OpenCalls::Refusal());
                   return StartStream(make_handler, std::move(ticket));
                 }));
  }

 private:
  void Register(const std::string& name, grpc::internal::RpcMethod::RpcType type,
                grpc::internal::MethodHandler* handler) {
    paths_.push_back("/" + name);
    AddMethod(new grpc::internal::RpcServiceMethod(paths_.back().c_str(), type, nullptr));
    MarkMethodRawCallback(static_cast<int>(paths_.size()) - 1, handler);
  }

  std::deque<std::string> paths_;
};

// gRPC's own refusal of an unknown method has no message.
class OtherMethods final : public grpc::CallbackGenericService {
  grpc::ServerGenericBidiReactor* CreateReactor(
      grpc::GenericCallbackServerContext* context) override {
    return new Refusal(absl::UnimplementedError(
        absl::StrCat("Tidings does not support the method ", Quote(context->method()))));
  }
};

class Server final : public GrpcServer {
 public:
  Server(const Api& api, OpenCalls& calls) {
    gpr_set_log_function([](gpr_log_func_args* line) {
      LogWarning("gRPC", {{"detail", line->message}});
    });
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();

    grpc::ServerBuilder builder;
    acceptor_ = builder.experimental().AddExternalConnectionAcceptor(
        grpc::ServerBuilder::experimental_type::ExternalConnectionType::FROM_FD,
        grpc::InsecureServerCredentials());
    builder.SetMaxReceiveMessageSize(kMaxGrpcRequestBytes);
    // gRPC would decompress all of a request, up to 20 GB, before measuring it. FlatBytes stops at
    // the limit.
    builder.AddChannelArgument(GRPC_ARG_ENABLE_PER_MESSAGE_DECOMPRESSION, 0);
    // Google's clients ping more often than gRPC allows by default.
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_PERMIT_WITHOUT_CALLS, 1);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5'000);
    // A stream to a machine that has vanished would go on taking its share of the messages.
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, kKeepaliveMs);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIMEOUT_MS, kKeepaliveMs);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);

    for (const auto& [name, handler] : api.unary) ServiceOf(name).Add(name, handler, calls);
    for (const auto& [name, handler] : api.streaming) ServiceOf(name).Add(name, handler, calls);
    for (auto& [name, service] : services_) builder.RegisterService(&service);
    builder.RegisterCallbackGenericService(&other_methods_);

    server_ = builder.BuildAndStart();
    CHECK(server_ != nullptr);
    for (auto& [name, service] : services_) {
      server_->GetHealthCheckService()->SetServingStatus(name, true);
    }
  }

  void Serve(int socket, absl::string_view first_bytes) override {
    // gRPC sets this only on the sockets that it accepts itself.
    setsockopt(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, &kKeepaliveMs, sizeof kKeepaliveMs);
    Acceptor::NewConnectionParameters connection{.fd = socket,
                                                 .read_buffer = ToBuffer(std::string(first_bytes))};
    acceptor_->HandleNewConnection(&connection);
  }

  void ReportUnhealthy() override { server_->GetHealthCheckService()->Shutdown(); }

 private:
  RawService& ServiceOf(const std::string& method) {
    return services_[method.substr(0, method.find('/'))];
  }

  std::map<std::string, RawService> services_;
  OtherMethods other_methods_;
  std::unique_ptr<Acceptor> acceptor_;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

std::unique_ptr<GrpcServer> GrpcServer::Start(const Api& api, OpenCalls& calls) {
  return std::make_unique<Server>(api, calls);
}

}  // namespace tidings
