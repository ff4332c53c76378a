#include "broker/storage/patient_disk.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <filesystem>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "broker/storage/ballast.h"
#include "common/log.h"

namespace tidings {
namespace {

using rocksdb::EnvOptions;
using rocksdb::Slice;
using rocksdb::Status;

constexpr uint64_t kMostBallastBytes = 32 << 20;
constexpr uint64_t kLeastSegmentBytes = 1 << 20;
constexpr uint64_t kBlockBytes = 4096;
constexpr absl::Duration kRetryInterval = absl::Milliseconds(50);

// The outcome of a system call that has just returned `result`.
Status FromSystem(int64_t result, absl::string_view doing, const std::string& path) {
  if (result >= 0) return Status::OK();
  const int error = errno;
  const std::string what = absl::StrCat("While ", doing, " ", path);
  const std::string why = std::generic_category().message(error);
  if (error == ENOSPC || error == EDQUOT) return Status::NoSpace(what, why);
  return error == ENOENT ? Status::PathNotFound(what, why) : Status::IOError(what, why);
}

class PatientDisk final : public rocksdb::EnvWrapper {
 public:
  PatientDisk(const std::string& folder, uint64_t ballast_bytes)
      : EnvWrapper(Default()), folder_(folder), ballast_(folder + "/BALLAST", ballast_bytes) {}

  // Repeats `attempt` for as long as it finds no space.
  Status Insist(absl::FunctionRef<Status()> attempt) {
    Status status = attempt();
    while (status.IsNoSpace() && ballast_.Shrink()) status = attempt();
    if (!status.IsNoSpace()) return status;

    if (waiting_++ == 0) {
      LogError("the disk is full, and writes wait until there is space; free some",
               {{"data_dir", folder_}});
    }
    for (; status.IsNoSpace(); status = attempt()) {
      if (!ballast_.Shrink()) absl::SleepFor(kRetryInterval);
    }
    if (--waiting_ == 0) LogInfo("the disk has space again", {{"data_dir", folder_}});
    return status;
  }

  Status NewWritableFile(const std::string& path, std::unique_ptr<rocksdb::WritableFile>* file,
                         const EnvOptions& /*options*/) override {
    return OpenFile(path, O_TRUNC, *file);
  }

  Status ReopenWritableFile(const std::string& path, std::unique_ptr<rocksdb::WritableFile>* file,
                            const EnvOptions& /*options*/) override {
    return OpenFile(path, O_APPEND, *file);
  }

  Status CreateDir(const std::string& path) override {
    return Insist([&] { return target()->CreateDir(path); });
  }

  Status CreateDirIfMissing(const std::string& path) override {
    return Insist([&] { return target()->CreateDirIfMissing(path); });
  }

  Status RenameFile(const std::string& from, const std::string& to) override {
    return Insist([&] { return target()->RenameFile(from, to); });
  }

  Status LockFile(const std::string& path, rocksdb::FileLock** lock) override {
    return Insist([&] { return target()->LockFile(path, lock); });
  }

  // RocksDB's logger drops the lines that it cannot write.
  Status NewLogger(const std::string& path, std::shared_ptr<rocksdb::Logger>* logger) override {
    return Insist([&] { return target()->NewLogger(path, logger); });
  }

  Status GetFreeSpace(const std::string& path, uint64_t* bytes) override {
    if (target()->GetFreeSpace(folder_, bytes).ok()) ballast_.Regrow(*bytes);
    return target()->GetFreeSpace(path, bytes);
  }

 private:
  Status OpenFile(const std::string& path, int flags, std::unique_ptr<rocksdb::WritableFile>& file);

  const std::string folder_;
  Ballast ballast_;
  std::atomic<int> waiting_ = 0;
};

// RocksDB's own file does not say how much of a failed write it made, so that cannot be resumed.
class PatientFile final : public rocksdb::WritableFile {
 public:
  PatientFile(PatientDisk& disk, std::string path, int descriptor)
      : disk_(disk),
        path_(std::move(path)),
        descriptor_(descriptor),
        written_(lseek(descriptor, 0, SEEK_END)),
        reserved_(written_) {}
  ~PatientFile() override { Close().PermitUncheckedError(); }

  using WritableFile::Append;
  Status Append(const Slice& data) override {
    // Reserved space cannot run out at the sync, which could not be repeated. Not every file system
    // can reserve, though.
    if (const uint64_t end = written_ + data.size(); end > reserved_) {
      const uint64_t block_end = (end + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
      disk_.Insist([&] { return Allocate(reserved_, block_end - reserved_); })
          .PermitUncheckedError();
    }
    Slice rest = data;
    return disk_.Insist([&] { return WriteAll(rest); });
  }

  // Only tries: it is not worth the ballast.
  Status Allocate(uint64_t offset, uint64_t length) override {
    const int result = TEMP_FAILURE_RETRY(fallocate(
        descriptor_, FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset), static_cast<off_t>(length)));
    if (result == 0 && offset <= reserved_) reserved_ = std::max(reserved_, offset + length);
    return FromSystem(result, "reserving space for", path_);
  }

  Status Truncate(uint64_t size) override {
    reserved_ = std::min(reserved_, size);
    return disk_.Insist([&] {
      return FromSystem(ftruncate(descriptor_, static_cast<off_t>(size)), "resizing", path_);
    });
  }

  Status InvalidateCache(size_t offset, size_t length) override {
    errno = posix_fadvise(descriptor_, static_cast<off_t>(offset), static_cast<off_t>(length),
                          POSIX_FADV_DONTNEED);
    return FromSystem(-errno, "dropping the cache of", path_);
  }

  Status Close() override {
    if (descriptor_ < 0) return Status::OK();
    return FromSystem(close(std::exchange(descriptor_, -1)), "closing", path_);
  }

  Status Sync() override { return FromSystem(fdatasync(descriptor_), "syncing", path_); }
  Status Fsync() override { return FromSystem(fsync(descriptor_), "syncing", path_); }
  Status Flush() override { return Status::OK(); }
  bool IsSyncThreadSafe() const override { return true; }
  uint64_t GetFileSize() override { return written_; }

  // RocksDB would reserve many megabytes here.
  void PrepareWrite(size_t /*offset*/, size_t /*length*/) override {}

 private:
  // After a failure, `rest` is what is still to be written.
  Status WriteAll(Slice& rest) {
    while (!rest.empty()) {
      const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor_, rest.data(), rest.size()));
      if (count < 0) return FromSystem(count, "writing", path_);
      rest.remove_prefix(count);
      written_ += count;
    }
    return Status::OK();
  }

  PatientDisk& disk_;
  const std::string path_;
  int descriptor_;
  uint64_t written_;
  uint64_t reserved_;
};

Status PatientDisk::OpenFile(const std::string& path, int flags,
                             std::unique_ptr<rocksdb::WritableFile>& file) {
  return Insist([&] {
    const int descriptor =
        TEMP_FAILURE_RETRY(open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0644));
    if (descriptor >= 0) file = std::make_unique<PatientFile>(*this, path, descriptor);
    return FromSystem(descriptor, "opening", path);
  });
}

}  // namespace

absl::StatusOr<std::unique_ptr<Disk>> OpenPatientDisk(const std::string& folder) {
  std::error_code error;
  const uint64_t capacity = std::filesystem::space(folder, error).capacity;
  if (error) {
    return absl::FailedPreconditionError(absl::StrCat("cannot measure the disk of ", folder, ": ",
                                                      error.message(), "; check --data-dir"));
  }
  return std::make_unique<PatientDisk>(folder, std::min(capacity / 8, kMostBallastBytes));
}

Volume::Options SizedForDisk(Volume::Options options) {
  std::error_code error;
  const uint64_t capacity = std::filesystem::space(options.path, error).capacity;
  if (error || capacity == 0) return options;
  options.segment_bytes =
      std::min<uint64_t>(options.segment_bytes, std::max(capacity / 16, kLeastSegmentBytes));
  options.reserve_bytes = std::min(options.reserve_bytes, capacity / 4);
  return options;
}

}  // namespace tidings
