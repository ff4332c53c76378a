#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "broker/api/delivery_wire.h"
#include "broker/api/handlers.h"
#include "broker/rules/bad_field.h"
#include "common/quote.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

// A token is the subscription's id, and then the offset at which each partition goes on.
std::string TokenOf(const stored::Resource& subscription, const std::vector<Offset>& offsets) {
  return absl::StrCat(subscription.id(), "-", absl::StrJoin(offsets, "-"));
}

absl::StatusOr<std::vector<Offset>> OffsetsOf(const stored::Resource& subscription,
                                              const std::string& token) {
  std::vector<Offset> offsets(subscription.placement().shards_size());
  if (token.empty()) return offsets;
  const std::vector<absl::string_view> parts =
      absl::StrSplit(token, absl::MaxSplits('-', static_cast<int>(offsets.size())));
  for (size_t i = 1; i < parts.size() && absl::SimpleAtoi(parts[i], &offsets[i - 1]);) ++i;
  if (token == TokenOf(subscription, offsets)) return offsets;
  return BadField("page_token", Quote(token),
                  "it must be a next_page_token from a Peek of this subscription");
}

// Merges the partitions by publish time. It stops where one has run out that has more, since that
// one's next could be the oldest.
std::string EncodePage(const stored::Resource& subscription, const std::vector<FetchResult>& parts,
                       std::vector<Offset> offsets, int64_t most) {
  std::vector<size_t> runs(parts.size());
  const auto next_of = [&](size_t part) -> const Leased::Run* {
    const std::vector<Leased::Run>& all = parts[part].leased.runs;
    return runs[part] < all.size() ? &all[runs[part]] : nullptr;
  };
  std::string page;
  bool has_more = false;
  for (int64_t count = 0; !has_more; ++count) {
    std::optional<size_t> oldest;
    for (size_t part = 0; part < parts.size(); ++part) {
      const Leased::Run* run = next_of(part);
      has_more |= run == nullptr && parts[part].available > 0;
      if (run != nullptr &&
          (!oldest || run->record->publish_time() < next_of(*oldest)->record->publish_time())) {
        oldest = part;
      }
    }
    if (has_more || !oldest) break;
    const Leased::Run& run = *next_of(*oldest);
    const Offset offset = std::max(offsets[*oldest], run.first);
    const size_t bytes = page.size() + run.record->Message(offset).size();
    has_more = count == most || (count > 0 && bytes > kResponseBytes);
    if (has_more) break;
    page += EncodePeekedMessage(parts[*oldest].leased, *run.record, offset);
    offsets[*oldest] = offset + 1;
    if (offset + 1 == run.end) ++runs[*oldest];
  }
  v1::PeekResponse rest;
  if (has_more) rest.set_next_page_token(TokenOf(subscription, offsets));
  rest.AppendToString(&page);
  return page;
}

}  // namespace

absl::Status Peek(Node& node, const v1::PeekRequest& request, Call& call) {
  if (request.max_messages() < 1) {
    return BadField("max_messages", request.max_messages(), "it must be at least 1");
  }
  ASSIGN_OR_RETURN(const ResourcePtr subscription,
                   node.directory().Resolve(ResourceKind::kSubscription, "subscription",
                                            request.subscription()));
  RETURN_IF_ERROR(CheckAttached(*subscription));
  ASSIGN_OR_RETURN(const std::vector<Offset> offsets,
                   OffsetsOf(*subscription, request.page_token()));
  const int64_t most = std::min<int64_t>(request.max_messages(), kResponseMessages);
  node.deliveries().Peek(*subscription, offsets, most, [=, &node, &call](const auto& parts) {
    if (parts.ok()) return call.Finish(EncodePage(*subscription, *parts, offsets, most));
    if (!absl::IsNotFound(parts.status())) return call.Finish(parts.status());
    node.catalog_calls().ExplainMissing(subscription, FinishEmpty(call));
  });
  return absl::OkStatus();
}

}  // namespace tidings
