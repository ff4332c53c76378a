#pragma once

#include <cstddef>

#include "absl/time/time.h"
#include "broker/tcp/name_lookup.h"

namespace tidings {

struct TcpOptions {
  // For each address. Packets beyond it are dropped, but a single one of any size goes.
  size_t queue_bytes = 256 << 20;

  // An incoming connection that is silent for this long is closed.
  absl::Duration silence_limit = absl::Seconds(10);

  // An outgoing connection is made anew if its name turns out to have moved to another IP.
  absl::Duration name_recheck_interval = absl::Seconds(5);
  Resolver resolver = ResolveWithSystem;
};

}  // namespace tidings
