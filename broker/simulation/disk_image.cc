#include "broker/simulation/disk_image.h"

#include <algorithm>

namespace tidings {
namespace {

// Far smaller than a real one, so that small writes tear too.
constexpr size_t kSectorBytes = 64;

std::string FolderOf(const std::string& path) { return path.substr(0, path.rfind('/')); }

// None and all are the likeliest outcomes, and the most telling.
size_t SomeOf(size_t count, std::mt19937_64& random) {
  switch (random() % 3) {
    case 0:
      return 0;
    case 1:
      return count;
    default:
      return random() % (count + 1);
  }
}

DiskImage::FilePtr Torn(const DiskImage::File& file, std::mt19937_64& random) {
  const size_t size = file.synced + SomeOf(file.bytes.size() - file.synced, random);
  std::string bytes = file.bytes.substr(0, size);
  const bool has_holes = file.preallocated && random() % 2 == 0;
  for (size_t at = file.synced; has_holes && at < size;) {
    const size_t end = std::min(size, (at / kSectorBytes + 1) * kSectorBytes);
    const uint64_t fate = random() % 8;
    for (; at < end; ++at) {
      if (fate < 2) bytes[at] = fate == 0 ? '\0' : static_cast<char>(random());
    }
  }
  return std::make_shared<DiskImage::File>(DiskImage::File{std::move(bytes), size});
}

}  // namespace

DiskImage::FilePtr DiskImage::Find(const std::string& path) const {
  const auto it = names_.find(path);
  return it == names_.end() ? nullptr : it->second;
}

std::vector<std::string> DiskImage::Children(const std::string& folder) const {
  std::vector<std::string> children;
  for (const auto& [path, file] : names_) {
    if (FolderOf(path) == folder) children.push_back(path.substr(folder.size() + 1));
  }
  return children;
}

DiskImage::FilePtr DiskImage::Create(const std::string& path) {
  Make({{path, std::make_shared<File>()}});
  return Find(path);
}

void DiskImage::Remove(const std::string& path) { Make({{path, nullptr}}); }

void DiskImage::Rename(const std::string& from, const std::string& to) {
  Make({{from, nullptr}, {to, Find(from)}});
}

void DiskImage::SyncFolder(const std::string& folder) {
  for (const Change& change : unsynced_[folder]) Apply(change, durable_names_);
  unsynced_.erase(folder);
}

DiskImage DiskImage::AfterKill() const {
  std::map<FilePtr, FilePtr> copies{{nullptr, nullptr}};
  const auto copy_files = [&](Names& names) {
    for (auto& [path, file] : names) {
      if (!copies.contains(file)) copies[file] = std::make_shared<File>(*file);
      file = copies[file];
    }
  };
  DiskImage image = *this;
  copy_files(image.names_);
  copy_files(image.durable_names_);
  for (auto& [folder, changes] : image.unsynced_) std::ranges::for_each(changes, copy_files);
  return image;
}

DiskImage DiskImage::AfterPowerLoss(std::mt19937_64& random) const {
  Names kept = durable_names_;
  for (const auto& [folder, changes] : unsynced_) {
    const size_t count = SomeOf(changes.size(), random);
    for (size_t i = 0; i < count; ++i) Apply(changes[i], kept);
  }
  DiskImage image;
  for (const auto& [path, file] : kept) {
    if (FolderOf(path).empty() || image.Find(FolderOf(path))) {
      image.names_[path] = Torn(*file, random);
    }
  }
  image.durable_names_ = image.names_;
  return image;
}

size_t DiskImage::TotalBytes() const {
  size_t bytes = 0;
  for (const auto& [path, file] : names_) bytes += file->bytes.size();
  return bytes;
}

void DiskImage::Apply(const Change& change, Names& names) {
  for (const auto& [path, file] : change) {
    if (file) {
      names[path] = file;
    } else {
      names.erase(path);
    }
  }
}

void DiskImage::Make(Change change) {
  Apply(change, names_);
  const std::string folder = FolderOf(change.begin()->first);
  unsynced_[folder].push_back(std::move(change));
}

}  // namespace tidings
