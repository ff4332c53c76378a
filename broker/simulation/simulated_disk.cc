#include "broker/simulation/simulated_disk.h"

#include <rocksdb/env.h>

#include <list>

#include "absl/strings/strip.h"

namespace tidings {
namespace {

using rocksdb::EnvOptions;
using rocksdb::Slice;
using rocksdb::Status;
using enum SimulatedDisk::Operation;

// Makes a change to one path, if the observer lets it.
struct Gate {
  const SimulatedDisk::Observer& observer;
  std::string path;

  Status Pass(SimulatedDisk::Operation operation, const std::function<void()>& change) const {
    using enum SimulatedDisk::Outcome;
    const SimulatedDisk::Outcome outcome = observer(operation, path);
    if (outcome == kDone) change();
    return outcome == kFailed ? Status::IOError(path, "simulated failure") : Status::OK();
  }
};

class Reader final : public rocksdb::SequentialFile, public rocksdb::RandomAccessFile {
 public:
  explicit Reader(DiskImage::FilePtr file) : file_(std::move(file)) {}

  Status Read(uint64_t offset, size_t count, Slice* result, char* scratch) const override {
    if (count == 0) return Status::IOError("RocksDB's real files refuse to read nothing");
    const std::string& bytes = file_->bytes;
    *result = {scratch, offset < bytes.size() ? bytes.copy(scratch, count, offset) : 0};
    return Status::OK();
  }

  Status Read(size_t count, Slice* result, char* scratch) override {
    const Status status = Read(position_, count, result, scratch);
    position_ += result->size();
    return status;
  }

  Status Skip(uint64_t count) override {
    position_ += count;
    return Status::OK();
  }

 private:
  const DiskImage::FilePtr file_;
  uint64_t position_ = 0;
};

class Writer final : public rocksdb::WritableFile {
 public:
  Writer(Gate gate, DiskImage::FilePtr file)
      : gate_(std::move(gate)), file_(std::move(file)), position_(file_->bytes.size()) {}

  using WritableFile::Append;
  Status Append(const Slice& data) override {
    return gate_.Pass(kWrite, [&] {
      file_->Write(position_, {data.data(), data.size()});
      position_ += data.size();
    });
  }

  Status Truncate(uint64_t size) override {
    return gate_.Pass(kWrite, [&] { file_->Resize(size); });
  }

  Status Sync() override {
    const Status status = gate_.Pass(kSync, [&] { file_->Sync(); });
    if (!status.ok()) file_->FailSync();
    return status;
  }

  Status InvalidateCache(size_t /*offset*/, size_t /*length*/) override {
    file_->DropCache();
    return Status::OK();
  }

  Status Allocate(uint64_t /*offset*/, uint64_t /*length*/) override {
    file_->preallocated = true;
    return Status::OK();
  }

  // RocksDB would allocate here, and leave it to the real file to heed allow_fallocate.
  void PrepareWrite(size_t /*offset*/, size_t /*length*/) override {}
  Status Flush() override { return Status::OK(); }
  Status Close() override { return Status::OK(); }
  uint64_t GetFileSize() override { return position_; }

 private:
  const Gate gate_;
  const DiskImage::FilePtr file_;
  size_t position_;
};

class Folder final : public rocksdb::Directory {
 public:
  Folder(Gate gate, DiskImage& image) : gate_(std::move(gate)), image_(image) {}

  Status Fsync() override {
    return gate_.Pass(kSync, [&] { image_.SyncFolder(gate_.path); });
  }
  Status Close() override { return Status::OK(); }

 private:
  const Gate gate_;
  DiskImage& image_;
};

class SilentLogger final : public rocksdb::Logger {
  using Logger::Logv;
  void Logv(const char* /*format*/, va_list /*arguments*/) override {}
};

}  // namespace

class SimulatedDisk::Env final : public rocksdb::EnvWrapper {
 public:
  Env(DiskImage image, Observer observer)
      : EnvWrapper(Default()), image(std::move(image)), observer(std::move(observer)) {}

  Status NewSequentialFile(const std::string& path, std::unique_ptr<rocksdb::SequentialFile>* file,
                           const EnvOptions& /*options*/) override {
    if (image.Find(path)) *file = std::make_unique<Reader>(image.Find(path));
    return Require(path);
  }

  Status NewRandomAccessFile(const std::string& path,
                             std::unique_ptr<rocksdb::RandomAccessFile>* file,
                             const EnvOptions& /*options*/) override {
    if (image.Find(path)) *file = std::make_unique<Reader>(image.Find(path));
    return Require(path);
  }

  Status NewWritableFile(const std::string& path, std::unique_ptr<rocksdb::WritableFile>* file,
                         const EnvOptions& options) override {
    const Status status = GateOf(path).Pass(kCreate, [&] { image.Create(path); });
    return status.ok() ? ReopenWritableFile(path, file, options) : status;
  }

  Status ReopenWritableFile(const std::string& path, std::unique_ptr<rocksdb::WritableFile>* file,
                            const EnvOptions& /*options*/) override {
    if (image.Find(path)) *file = std::make_unique<Writer>(GateOf(path), image.Find(path));
    return Require(path);
  }

  Status NewDirectory(const std::string& path,
                      std::unique_ptr<rocksdb::Directory>* folder) override {
    *folder = std::make_unique<Folder>(GateOf(path), image);
    return Require(path);
  }

  Status CreateDirIfMissing(const std::string& path) override {
    if (image.Find(path)) return Status::OK();
    return GateOf(path).Pass(kCreate, [&] { image.Create(path); });
  }

  Status RenameFile(const std::string& from, const std::string& to) override {
    if (!image.Find(from)) return Require(from);
    return GateOf(from).Pass(kRename, [&] { image.Rename(from, to); });
  }

  Status DeleteFile(const std::string& path) override {
    if (!image.Find(path)) return Require(path);
    if (!image.Children(path).empty()) return Status::IOError(path, "is a folder with files");
    return GateOf(path).Pass(kDelete, [&] { image.Remove(path); });
  }

  Status DeleteDir(const std::string& path) override { return DeleteFile(path); }

  Status FileExists(const std::string& path) override {
    return image.Find(path) ? Status::OK() : Status::NotFound(path);
  }

  Status GetChildren(const std::string& path, std::vector<std::string>* names) override {
    const std::string folder(absl::StripSuffix(path, "/"));
    *names = image.Children(folder);
    return FileExists(folder);
  }

  Status GetFileSize(const std::string& path, uint64_t* size) override {
    if (image.Find(path)) *size = image.Find(path)->bytes.size();
    return Require(path);
  }

  Status GetFreeSpace(const std::string& /*path*/, uint64_t* bytes) override {
    *bytes = free_bytes;
    return Status::OK();
  }

  Status LockFile(const std::string& /*path*/, rocksdb::FileLock** lock) override {
    *lock = &lock_;
    return Status::OK();
  }
  Status UnlockFile(rocksdb::FileLock* /*lock*/) override { return Status::OK(); }

  Status NewLogger(const std::string& /*path*/, std::shared_ptr<rocksdb::Logger>* logger) override {
    *logger = std::make_shared<SilentLogger>();
    return Status::OK();
  }

  void Schedule(void (*run)(void*), void* argument, Priority /*priority*/, void* tag,
                void (*cancel)(void*)) override {
    jobs.push_back({run, cancel, argument, tag});
  }

  int UnSchedule(void* tag, Priority /*priority*/) override {
    return static_cast<int>(jobs.remove_if([tag](const Job& job) {
      if (job.tag == tag && job.cancel != nullptr) job.cancel(job.argument);
      return job.tag == tag;
    }));
  }

  struct Job {
    void (*run)(void*);
    void (*cancel)(void*);
    void* argument;
    void* tag;
  };

  DiskImage image;
  const Observer observer;
  uint64_t free_bytes = uint64_t{1} << 40;
  std::list<Job> jobs;

 private:
  Gate GateOf(const std::string& path) const { return {observer, path}; }
  Status Require(const std::string& path) const {
    return image.Find(path) ? Status::OK() : Status::PathNotFound(path);
  }

  rocksdb::FileLock lock_;
};

SimulatedDisk::SimulatedDisk(DiskImage image, Observer observer)
    : env_(std::make_unique<Env>(std::move(image), std::move(observer))) {}
SimulatedDisk::~SimulatedDisk() = default;

Disk& SimulatedDisk::disk() { return *env_; }
DiskImage& SimulatedDisk::image() { return env_->image; }
void SimulatedDisk::SetFreeBytes(uint64_t bytes) { env_->free_bytes = bytes; }

void SimulatedDisk::RunBackgroundWork() {
  for (const Env::Job& job : std::exchange(env_->jobs, {})) job.run(job.argument);
}

}  // namespace tidings
