#pragma once

#include "broker/api/call.h"
#include "broker/api/stream.h"

namespace tidings {

// The methods that a broker serves, for a transport to carry.
struct Api {
  Handlers unary;
  StreamHandlers streaming;
};

}  // namespace tidings
