#include "broker/push/push_budget.h"

#include <algorithm>

namespace tidings {
namespace {

// Endpoints that hang one after another would each take half of what is left. So a quarter is kept
// for the first few requests of subscriptions that are not failing.
constexpr int64_t kReserveDivisor = 4;
constexpr int64_t kRequestsFromReserve = 4;

int64_t Room(int64_t free, int64_t own) { return std::max<int64_t>((free - own) / 2, 0); }

}  // namespace

Amount PushBudget::RoomFor(Amount own, bool is_failing) const {
  Amount free = total_;
  free -= used_;
  const Amount shared{Room(free.messages - total_.messages / kReserveDivisor, own.messages),
                      Room(free.bytes - total_.bytes / kReserveDivisor, own.bytes)};
  if (is_failing || own.messages >= kRequestsFromReserve) return shared;
  const int64_t reserved =
      std::min(kRequestsFromReserve - own.messages, Room(free.messages, own.messages));
  return {std::max(shared.messages, reserved), Room(free.bytes, own.bytes)};
}

}  // namespace tidings
