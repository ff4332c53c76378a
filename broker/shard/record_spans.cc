// The reads of a RecordStore that need only the index: where the messages of each ordering key are.

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "broker/shard/record_store.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

// For each search, most of which would be acked ones that another subscription keeps.
constexpr size_t kMostRowsPerSearch = 4096;

// find(offset) gives the row that holds the offset, or null.
template <typename Find>
std::vector<KeyedSpan> SpansFrom(Offset offset, const OffsetSet& acked, size_t most, Find find) {
  std::vector<KeyedSpan> spans;
  while (spans.size() < most) {
    const stored::Record* row = find(offset);
    if (row == nullptr) break;
    spans.push_back({{row->first_offset(), EndOf(*row)}, row->key()});
    offset = acked.NextAbsent(EndOf(*row));
  }
  return spans;
}

// `recent` has the key's records that may not be in the index yet.
absl::Status RunSearch(const Database& database, PartitionKey partition, Offset to,
                       const OffsetSet& acked, const std::vector<Span>& recent, KeySearch& search) {
  size_t rows = 0;
  bool has_more = false;
  const auto visit = [&](Offset first, Offset end) {
    if (end <= search.from) return true;
    if (first >= to) return false;
    search.from = std::max(first, search.from);
    has_more = search.found.size() == search.most || ++rows > kMostRowsPerSearch;
    if (has_more) return false;
    if (!acked.ContainsAll(search.from, end)) search.found.push_back({search.from, end});
    search.from = end;
    return true;
  };
  search.from = std::max(search.from, acked.floor());
  RETURN_IF_ERROR(ForEachRecordOfKey(database, partition, search.key, search.from, visit));
  for (auto span = recent.begin();
       !has_more && span != recent.end() && visit(span->first, span->end);) {
    ++span;
  }
  if (!has_more) search.from = OffsetSet::kNone;
  return absl::OkStatus();
}

}  // namespace

void RecordStore::Scan(TopicId topic, Offset from, const OffsetSet& acked, size_t most,
                       Reply<std::vector<KeyedSpan>> reply) {
  std::vector<KeyedSpan> unsaved = SpansFrom(
      from, acked, most, [&](Offset wanted) { return FindUnsaved(topic, wanted).data(); });
  auto answer = ReplyOn(loop_, std::move(reply));
  using Result = absl::StatusOr<std::vector<KeyedSpan>>;
  if (!unsaved.empty()) return answer(Result(std::move(unsaved)));
  reader_.Post([=, this, answer = std::move(answer)]() mutable {
    RecordFinder finder(volume_.database(), {shard_, topic});
    if (const absl::Status status = finder.At(from).status(); !status.ok())
      return answer(Result(status));
    answer(Result(SpansFrom(from, acked, most,
                            [&](Offset wanted) { return finder.At(wanted).value_or(nullptr); })));
  });
}

void RecordStore::Search(TopicId topic, std::vector<KeySearch> searches, Offset to,
                         const OffsetSet& acked, Searched searched) {
  absl::flat_hash_map<uint64_t, std::vector<Span>> recent;
  for (const KeySearch& search : searches) recent[search.key];
  for (const NewRecords* records : {saving_.get(), &std::as_const(unsaved_)}) {
    if (records == nullptr || !records->contains(topic)) continue;
    for (const stored::Record& row : records->at(topic)) {
      const auto spans = recent.find(row.key());
      if (spans != recent.end()) spans->second.push_back({row.first_offset(), EndOf(row)});
    }
  }
  reader_.Post([=, this, searches = std::move(searches), recent = std::move(recent),
                searched = std::move(searched)]() mutable {
    absl::Status status;
    for (KeySearch& search : searches) {
      status.Update(
          RunSearch(volume_.database(), {shard_, topic}, to, acked, recent.at(search.key), search));
    }
    loop_.Post([status, searches = std::move(searches), searched = std::move(searched)]() mutable {
      searched(searches, status);
    });
  });
}

void RecordStore::AfterReads(Task task) {
  reader_.Post([this, task = std::move(task)]() mutable { loop_.Post(std::move(task)); });
}

}  // namespace tidings
