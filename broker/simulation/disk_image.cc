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

void TearSectors(std::string& bytes, size_t from, size_t to, std::mt19937_64& random) {
  for (size_t at = from; at < to;) {
    const size_t end = std::min(to, (at / kSectorBytes + 1) * kSectorBytes);
    const uint64_t fate = random() % 8;
    for (; at < end; ++at) {
      if (fate < 2) bytes[at] = fate == 0 ? '\0' : static_cast<char>(random());
    }
  }
}

DiskImage::FilePtr Torn(const DiskImage::File& file, std::mt19937_64& random) {
  const auto torn = std::make_shared<DiskImage::File>(file);
  torn->Resize(file.bytes.size());  // A test may have cut `bytes` short.
  torn->DropCache();
  std::string& bytes = torn->bytes;
  const size_t kept = torn->synced + SomeOf(torn->written - torn->synced, random);
  if (file.preallocated) {
    std::fill(bytes.data() + kept, bytes.data() + torn->written, '\0');
    if (random() % 2 == 0) TearSectors(bytes, torn->synced, kept, random);
    torn->Resize(torn->synced_size + SomeOf(bytes.size() - torn->synced_size, random));
  } else {
    torn->Resize(std::max(kept, torn->synced_size));
  }
  torn->Sync();
  return torn;
}

}  // namespace

void DiskImage::File::Write(size_t position, std::string_view data) {
  if (bytes.size() < position) bytes.resize(position);
  bytes.replace(position, data.size(), data);
  synced = std::min(synced, position);
  written = position + data.size();
}

void DiskImage::File::Resize(size_t size) {
  bytes.resize(size);
  for (size_t* mark : {&written, &synced, &synced_size, &stranded_end}) {
    *mark = std::min(*mark, size);
  }
}

void DiskImage::File::Sync() {
  if (stranded_end == 0) synced = written;
  synced_size = bytes.size();
}

void DiskImage::File::FailSync() {
  if (preallocated) stranded_end = written;
}

void DiskImage::File::DropCache() {
  for (size_t at = synced; at < std::min(stranded_end, bytes.size()); ++at) bytes[at] = '\0';
  stranded_end = 0;
}

DiskImage::FilePtr DiskImage::Find(const std::string& path) const {
  const auto it = names_.find(path);
  return it == names_.end() ? nullptr : it->second;
}

std::vector<std::string> DiskImage::Children(const std::string& folder) const {
  std::vector<std::string> children;
  const std::string prefix = folder + "/";
  for (auto it = names_.lower_bound(prefix); it != names_.end() && it->first.starts_with(prefix);
       ++it) {
    if (it->first.find('/', prefix.size()) == std::string::npos) {
      children.push_back(it->first.substr(prefix.size()));
    }
  }
  return children;
}

DiskImage::FilePtr DiskImage::Create(const std::string& path) {
  Make(path, {{path, std::make_shared<File>()}});
  return Find(path);
}

void DiskImage::Remove(const std::string& path) {
  Change change = SettledTree(path);
  for (auto& [name, file] : change) file = nullptr;
  Make(path, std::move(change));
}

void DiskImage::Rename(const std::string& from, const std::string& to) {
  Change change;
  for (const auto& [path, file] : SettledTree(from)) {
    change[path] = nullptr;
    change[to + path.substr(from.size())] = file;
  }
  Make(from, std::move(change));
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

void DiskImage::Make(const std::string& path, Change change) {
  Apply(change, names_);
  unsynced_[FolderOf(path)].push_back(std::move(change));
}

DiskImage::Names DiskImage::SettledTree(const std::string& path) {
  Names tree{{path, Find(path)}};
  if (unsynced_.contains(path)) SyncFolder(path);
  for (const std::string& child : Children(path)) tree.merge(SettledTree(path + "/" + child));
  return tree;
}

}  // namespace tidings
