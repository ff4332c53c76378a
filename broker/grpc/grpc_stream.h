#pragma once

#include <grpcpp/support/byte_buffer.h>
#include <grpcpp/support/server_callback.h>

#include "broker/api/stream.h"
#include "broker/grpc/open_calls.h"

namespace tidings {

using RawReactor = grpc::ServerBidiReactor<grpc::ByteBuffer, grpc::ByteBuffer>;

// Starts to serve one streaming call. The reactor frees itself.
RawReactor* StartStream(const StreamHandlers::mapped_type& make_handler, OpenCalls::Ticket ticket);

}  // namespace tidings
