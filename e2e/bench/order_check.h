#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace tidings::bench {

// The order of deliveries, where requests of `batch` messages take the keys in turn.
class OrderCheck {
 public:
  OrderCheck(size_t keys, size_t batch) : batch_(batch), delivered_(keys) {}

  size_t KeyOf(uint64_t sequence) const { return sequence / batch_ % delivered_.size(); }

  // False if the message comes ahead of an earlier one of its key. A key may go back, as it does
  // when a lease ends, and then has to go on from there.
  bool Accept(uint64_t sequence) {
    const uint64_t place = sequence / batch_ / delivered_.size() * batch_ + sequence % batch_;
    uint64_t& delivered = delivered_[KeyOf(sequence)];
    if (place > delivered) return false;
    delivered = place + 1;
    return true;
  }

 private:
  const size_t batch_;
  std::vector<uint64_t> delivered_;  // By key.
};

}  // namespace tidings::bench
