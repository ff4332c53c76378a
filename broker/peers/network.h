#pragma once

#include <string>
#include <vector>

#include "broker/storage/frame.h"

namespace tidings {

// What one broker sends another. The payloads are shared with the log, and are not copied.
struct Packet {
  std::string header;
  std::vector<Payload> payloads{};  // None is null.
};

// Called on the network's thread, so never blocks.
class NetworkListener {
 public:
  virtual ~NetworkListener() = default;
  virtual void OnPacket(Packet packet) = 0;
  // The connection to `address` was closed from the other end, as when a process is killed.
  virtual void OnDisconnected(const std::string& address) = 0;
};

// Carries packets between brokers. One may be lost, late or repeated, but never altered.
// Thread-safe.
class Network {
 public:
  virtual ~Network() = default;
  // `address` is HOST:PORT. Never blocks, and never calls the listener.
  virtual void Send(const std::string& address, Packet packet) = 0;
};

}  // namespace tidings
