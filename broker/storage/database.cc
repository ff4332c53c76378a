#include "broker/storage/database.h"

#include <endian.h>
#include <rocksdb/db.h>
#include <rocksdb/table.h>

#include <cstring>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "common/check.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

rocksdb::Slice ToSlice(absl::string_view text) { return {text.data(), text.size()}; }
absl::string_view ToView(const rocksdb::Slice& slice) { return {slice.data(), slice.size()}; }

// The first key that sorts after all those with this prefix.
std::string PrefixEnd(absl::string_view prefix) {
  std::string end(prefix);
  while (end.back() == '\xff') end.pop_back();
  end.back() = static_cast<char>(static_cast<unsigned char>(end.back()) + 1);
  return end;
}

// A missing CURRENT is an invalid argument to RocksDB, and a garbled table can be "not supported".
bool ShowsDamage(const rocksdb::Status& opened) {
  // An unreadable CURRENT is an invalid argument too, which quotes the cause.
  if (opened.IsInvalidArgument()) return !absl::StrContains(opened.ToString(), "IO error");
  return opened.IsCorruption() || opened.IsNotFound() || opened.IsPathNotFound() ||
         opened.IsNotSupported();
}

}  // namespace

std::string Key(Table table, std::initializer_list<uint64_t> numbers) {
  std::string key(1, static_cast<char>(table));
  key.reserve(1 + numbers.size() * sizeof(uint64_t));
  for (const uint64_t number : numbers) {
    const uint64_t big_endian = htobe64(number);
    key.append(reinterpret_cast<const char*>(&big_endian), sizeof big_endian);
  }
  return key;
}

size_t KeyNumbers(absl::string_view key) { return (key.size() - 1) / sizeof(uint64_t); }

uint64_t KeyNumber(absl::string_view key, size_t index) {
  CHECK(index < KeyNumbers(key));
  uint64_t big_endian = 0;
  std::memcpy(&big_endian, key.data() + 1 + index * sizeof big_endian, sizeof big_endian);
  return be64toh(big_endian);
}

absl::Status ParseRow(absl::string_view value, google::protobuf::MessageLite& row) {
  if (row.ParseFromArray(value.data(), static_cast<int>(value.size()))) return absl::OkStatus();
  return absl::DataLossError(absl::StrCat("a stored ", row.GetTypeName(), " is damaged"));
}

Batch::Batch() : changes_(std::make_unique<rocksdb::WriteBatch>()) {}
Batch::~Batch() = default;

void Batch::Put(absl::string_view key, absl::string_view value) {
  CHECK(changes_->Put(ToSlice(key), ToSlice(value)).ok());
}

void Batch::Put(absl::string_view key, const google::protobuf::MessageLite& row) {
  Put(key, row.SerializeAsString());
}

void Batch::Delete(absl::string_view key) { CHECK(changes_->Delete(ToSlice(key)).ok()); }

struct RowIterator::State {
  std::string end;
  rocksdb::Slice end_slice;
  std::unique_ptr<rocksdb::Iterator> rows;
};

RowIterator::RowIterator(std::unique_ptr<State> state) : state_(std::move(state)) {}
RowIterator::~RowIterator() = default;

void RowIterator::Seek(absl::string_view key) { state_->rows->Seek(ToSlice(key)); }
void RowIterator::Next() { state_->rows->Next(); }
bool RowIterator::Valid() const { return state_->rows->Valid(); }
absl::Status RowIterator::status() const { return FromDisk(state_->rows->status()); }
absl::string_view RowIterator::key() const { return ToView(state_->rows->key()); }
absl::string_view RowIterator::value() const { return ToView(state_->rows->value()); }

absl::StatusOr<std::unique_ptr<Database>> Database::Open(Disk& disk, const std::string& path,
                                                         bool create, size_t buffer_bytes) {
  rocksdb::BlockBasedTableOptions tables;
  tables.checksum = rocksdb::kXXH3;  // Debian's RocksDB has no hardware CRC32C.

  rocksdb::Options options;
  options.env = &disk;
  options.create_if_missing = create;
  options.table_factory.reset(rocksdb::NewBlockBasedTableFactory(tables));
  options.compression = rocksdb::kLZ4Compression;
  options.write_buffer_size = buffer_bytes;
  options.max_open_files = 256;
  options.allow_fallocate = false;
  options.info_log_level = rocksdb::WARN_LEVEL;
  options.keep_log_file_num = 2;
  options.stats_dump_period_sec = 0;
  options.stats_persist_period_sec = 0;
  // Damage to RocksDB's own log takes it back to an earlier checkpoint. That hides no loss: either
  // the segments still hold all that came since, or the volume finds one missing and does not open.
  options.wal_recovery_mode = rocksdb::WALRecoveryMode::kPointInTimeRecovery;

  rocksdb::DB* db = nullptr;
  const rocksdb::Status status = rocksdb::DB::Open(options, path, &db);
  if (!create && ShowsDamage(status)) {
    return absl::DataLossError(absl::StrCat(path, " is damaged: ", status.ToString()));
  }
  RETURN_IF_ERROR(FromDisk(status));
  std::unique_ptr<Database> database(new Database(db));
  RETURN_IF_ERROR(database->CountBatches(path));
  return database;
}

// RocksDB does not notice a MANIFEST that has lost its end, and applies its log to what is left. So
// each batch replaces the row of the one before, and batches lost from the middle leave two rows.
absl::Status Database::CountBatches(const std::string& path) {
  return ForEach(Key(Table::kLastBatch), [&](absl::string_view key, absl::string_view) {
    if (batches_ != 0) {
      return absl::DataLossError(
          absl::StrCat(path, " is damaged: it has lost the writes after number ", batches_));
    }
    batches_ = KeyNumber(key, 0);
    return absl::OkStatus();
  });
}

Database::Database(rocksdb::DB* db) : db_(db) {}
Database::~Database() = default;

absl::StatusOr<bool> Database::Get(absl::string_view key,
                                   google::protobuf::MessageLite& row) const {
  std::string value;
  const rocksdb::Status status = db_->Get({}, ToSlice(key), &value);
  if (status.IsNotFound()) return false;
  RETURN_IF_ERROR(FromDisk(status));
  RETURN_IF_ERROR(ParseRow(value, row));
  return true;
}

RowIterator Database::Rows(absl::string_view prefix) const {
  auto state = std::make_unique<RowIterator::State>();
  state->end = PrefixEnd(prefix);
  state->end_slice = state->end;
  rocksdb::ReadOptions options;
  options.iterate_upper_bound = &state->end_slice;
  state->rows.reset(db_->NewIterator(options));
  return RowIterator(std::move(state));
}

absl::Status Database::ForEach(
    absl::string_view prefix,
    absl::FunctionRef<absl::Status(absl::string_view, absl::string_view)> visit) const {
  RowIterator rows = Rows(prefix);
  for (rows.Seek(prefix); rows.Valid(); rows.Next()) {
    RETURN_IF_ERROR(visit(rows.key(), rows.value()));
  }
  return rows.status();
}

absl::Status Database::Write(Batch& batch) {
  if (batch.changes_->Count() == 0) return absl::OkStatus();
  std::lock_guard lock(write_mutex_);
  batch.Delete(Key(Table::kLastBatch, {batches_}));
  batch.Put(Key(Table::kLastBatch, {batches_ + 1}), "");
  rocksdb::WriteOptions options;
  options.sync = true;
  RETURN_IF_ERROR(FromDisk(db_->Write(options, batch.changes_.get())));
  ++batches_;
  return absl::OkStatus();
}

uint64_t Database::batches() const {
  std::lock_guard lock(write_mutex_);
  return batches_;
}

}  // namespace tidings
