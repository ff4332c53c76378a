#include "broker/storage/ballast.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "common/log.h"

namespace tidings {
namespace {

constexpr uint64_t kPieces = 16;

// Left free, so that a piece that was just given up is not taken straight back.
constexpr uint64_t kSparePieces = 2;

}  // namespace

Ballast::Ballast(std::string path, uint64_t full_bytes)
    : path_(std::move(path)), full_bytes_(full_bytes), piece_bytes_(full_bytes / kPieces + 1) {
  if (struct stat file{}; stat(path_.c_str(), &file) == 0) bytes_ = file.st_size;
}

bool Ballast::Shrink() {
  std::lock_guard lock(mutex_);
  if (bytes_ == 0) return false;
  if (!std::exchange(warned_, true)) {
    LogWarning("the disk is full, so the broker is using up its ballast; free some space",
               {{"ballast", path_}, {"bytes", bytes_}});
  }
  bytes_ -= std::min(bytes_, piece_bytes_);
  if (truncate(path_.c_str(), static_cast<off_t>(bytes_)) == 0) return true;
  bytes_ = 0;  // Someone has deleted it.
  return false;
}

void Ballast::Regrow(uint64_t free_bytes) {
  std::lock_guard lock(mutex_);
  if (bytes_ >= full_bytes_ || free_bytes < (kSparePieces + 1) * piece_bytes_) return;
  const uint64_t wanted = std::min(full_bytes_, bytes_ + free_bytes - kSparePieces * piece_bytes_);
  // A failure leaves the ballast as it was, for the next call to try again.
  const int file = open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0644);
  if (file < 0) return;
  if (posix_fallocate(file, 0, static_cast<off_t>(wanted)) == 0) {
    bytes_ = wanted;
  } else {
    std::ignore = ftruncate(file, static_cast<off_t>(bytes_));
  }
  close(file);
  if (bytes_ == full_bytes_) warned_ = false;
}

}  // namespace tidings
