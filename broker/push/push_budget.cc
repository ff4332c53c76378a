#include "broker/push/push_budget.h"

#include <algorithm>

namespace tidings {
namespace {

// Endpoints that hang one after another would each take half of what is left. So a quarter is kept
// for the first few requests of each subscription.
constexpr int64_t kReserveDivisor = 4;
constexpr int64_t kRequestsFromReserve = 4;

// Small messages go on even when large ones have taken all but the reserve.
constexpr int64_t kCrumbDivisor = 64;

int64_t Room(int64_t free, int64_t own) { return std::max<int64_t>((free - own) / 2, 0); }

}  // namespace

Amount PushBudget::RoomFor(Amount own, bool is_failing) const {
  Amount free = total_;
  free -= used_;
  const Amount reserve{total_.messages / kReserveDivisor, total_.bytes / kReserveDivisor};
  Amount room{Room(free.messages - reserve.messages, own.messages),
              std::max(Room(free.bytes - reserve.bytes, own.bytes),
                       free.bytes / kCrumbDivisor - own.bytes)};
  if (is_failing) {
    // One request, to find out that it is back. Half of the reserve is for the others alone.
    if (own.messages == 0 && free.messages > reserve.messages / 2) {
      room.messages = std::max<int64_t>(room.messages, 1);
    }
  } else if (own.messages < kRequestsFromReserve) {
    room.messages = std::max(room.messages, std::min(kRequestsFromReserve - own.messages,
                                                     Room(free.messages, own.messages)));
    room.bytes = Room(free.bytes, own.bytes);
  }
  return room;
}

}  // namespace tidings
