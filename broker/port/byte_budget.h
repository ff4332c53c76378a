#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

namespace tidings {

// Bounds the bytes that all connections hold together. Thread-safe.
class ByteBudget {
 public:
  // Each share has this much for free, so that small calls go on when the budget is spent.
  static constexpr size_t kFreeBytes = 32 << 10;

  // What one connection holds. Not thread-safe.
  class Share {
   public:
    explicit Share(ByteBudget& budget) : budget_(budget) {}
    Share(const Share&) = delete;
    ~Share() { Release(); }

    // If there is no room, returns false and stays as it was.
    [[nodiscard]] bool Resize(size_t bytes) {
      const size_t charge = bytes > kFreeBytes ? bytes - kFreeBytes : 0;
      if (charge == charged_) return true;
      size_t left = budget_.left_;
      do {
        if (charge > left + charged_) return false;
      } while (!budget_.left_.compare_exchange_weak(left, left + charged_ - charge));
      charged_ = charge;
      return true;
    }

    void Release() {
      if (charged_ > 0) budget_.left_ += std::exchange(charged_, 0);
    }

   private:
    ByteBudget& budget_;
    size_t charged_ = 0;
  };

  explicit ByteBudget(size_t bytes) : left_(bytes) {}

 private:
  std::atomic<size_t> left_;
};

}  // namespace tidings
