#include "broker/shard/record_copier.h"

#include <algorithm>
#include <utility>

#include "common/log.h"
#include "common/status_macros.h"

namespace tidings {
namespace {

constexpr int kGapsPerStep = 256;
constexpr int kLookUpsPerStep = 50'000;
constexpr absl::Duration kBetweenMendings = absl::Seconds(5);

void AddRange(TopicId topic, Offset from, Offset to, wire::RecordsRequest& request) {
  wire::RecordsRequest::Range& range = *request.add_ranges();
  range.set_topic(Raw(topic));
  range.set_from(from);
  range.set_to(to);
}

}  // namespace

struct RecordCopier::Filling {
  struct Wanted {
    OffsetSet unneeded;
    Offset end;
  };
  std::map<TopicId, Wanted> partitions;
  uint64_t image_index;
  NodeId source;
  Done done;
  RecordName next{};  // All before this is here, or needed by nobody.
};

void RecordCopier::Fill(Partitions image, uint64_t image_index, NodeId source, Done done) {
  parts_.executor.Post([=, this, image = std::move(image), done = std::move(done)]() mutable {
    if (const absl::Status status = archive_.BeginCopying(image, image_index); !status.ok()) {
      return done(status);
    }
    const auto filling =
        std::make_shared<Filling>(Filling{{}, image_index, source, std::move(done)});
    for (const auto& [topic, partition] : image) {
      if (partition.cursors.empty()) continue;
      filling->partitions[topic] = {partition.Unneeded(), partition.state.end()};
    }
    FillMore(filling);
  });
}

void RecordCopier::FillMore(const std::shared_ptr<Filling>& filling) {
  if (filling->partitions.lower_bound(filling->next.first) == filling->partitions.end()) {
    return filling->done(absl::OkStatus());
  }
  const absl::StatusOr<wire::RecordsRequest> request = NextGaps(*filling);
  if (!request.ok()) return parts_.on_failure(request.status());
  if (request->ranges().empty()) return parts_.executor.Post([=, this] { FillMore(filling); });
  if (const auto self = parts_.view.FindMember(parts_.view.self());
      self && self->status.room_bytes() <= 0) {
    archive_.SweepAhead(filling->image_index, [&](TopicId topic) {
      const auto wanted = filling->partitions.find(topic);
      return wanted == filling->partitions.end() ? OffsetSet(archive_.SavedEnd(topic))
                                                 : wanted->second.unneeded;
    });
    return filling->done(
        absl::UnavailableError("the disk is nearly full; enlarge the volume, or delete its "
                               "damaged-N folder if it has one"));
  }
  Request(filling->source, *request, [=, this](const absl::StatusOr<Parcel>& parcel) {
    parcel.ok() ? OnFilled(filling, *parcel) : filling->done(parcel.status());
  });
}

absl::StatusOr<wire::RecordsRequest> RecordCopier::NextGaps(Filling& filling) const {
  wire::RecordsRequest request;
  request.set_least_applied(filling.image_index);
  int budget = kLookUpsPerStep;
  auto& [next_topic, offset] = filling.next;
  for (auto it = filling.partitions.lower_bound(next_topic); it != filling.partitions.end(); ++it) {
    const auto& [topic, wanted] = *it;
    offset =
        std::max(std::exchange(next_topic, topic) == topic ? offset : 0, archive_.SavedEnd(topic));
    RecordFinder finder(parts_.index.database(), {shard_, topic});
    while ((offset = wanted.unneeded.NextAbsent(offset)) < wanted.end) {
      if (--budget < 0 || request.ranges_size() == kGapsPerStep) return request;
      ASSIGN_OR_RETURN(const stored::Record* held, finder.AtOrAfter(offset));
      const Offset gap_end = held ? std::min(held->first_offset(), wanted.end) : wanted.end;
      if (offset < gap_end) AddRange(topic, offset, gap_end, request);
      offset = held ? EndOf(*held) : wanted.end;
    }
  }
  filling.next = {TopicId{Raw(next_topic) + 1}, 0};
  return request;
}

void RecordCopier::OnFilled(const std::shared_ptr<Filling>& filling, const Parcel& parcel) {
  const auto records = parcel.As<wire::Records>();
  std::vector<RecordWriter::Copy> copies;
  for (const wire::Records::Record& record : records.records()) {
    copies.push_back(
        {{shard_, TopicId{record.topic()}}, record.row(), parcel.payloads.at(copies.size())});
  }
  const auto write = [=, this](std::vector<RecordWriter::Copy> all) {
    if (!records.complete()) filling->next = {all.back().partition.topic, EndOf(all.back().record)};
    parts_.writer.Write(std::move(all), RecordWriter::Mode::kOnlyAdd,
                        [=, this] { FillMore(filling); });
  };
  if (!records.has_damaged()) return write(std::move(copies));

  const TopicId topic{records.damaged().topic()};
  copies.push_back({{shard_, topic}, records.damaged().row(), nullptr});
  FindCopy({topic, records.damaged().row().first_offset()}, 0, true,
           [=, copies = std::move(copies)](const absl::StatusOr<Payload>& copy) mutable {
             if (!copy.ok() && !absl::IsDataLoss(copy.status()))
               return filling->done(copy.status());
             // With no sound copy anywhere, the index still has to show that it is missing.
             copies.back().payload = copy.value_or(std::make_shared<const std::string>());
             write(std::move(copies));
           });
}

void RecordCopier::Mend(TopicId topic, Offset offset, Done done) {
  parts_.executor.Post([=, this, done = std::move(done)]() mutable {
    MendIndexed(topic, offset, /*is_checkpointed=*/false, std::move(done));
  });
}

void RecordCopier::MendIndexed(TopicId topic, Offset offset, bool is_checkpointed, Done done) {
  RecordFinder finder(parts_.index.database(), {shard_, topic});
  const absl::StatusOr<const stored::Record*> found = finder.At(offset);
  if (absl::IsNotFound(found.status())) {
    if (is_checkpointed) return done(found.status());
    return parts_.checkpointer.Request([=, this, done = std::move(done)]() mutable {
      MendIndexed(topic, offset, /*is_checkpointed=*/true, std::move(done));
    });
  }
  if (!found.ok()) return parts_.on_failure(found.status());

  const stored::Record row = **found;
  const RecordName name{topic, row.first_offset()};
  const absl::Duration now = parts_.executor.Uptime();
  std::erase_if(failed_at_, [&](const auto& item) { return now - item.second > kBetweenMendings; });
  if (failed_at_.contains(name)) return done(absl::DataLossError("it has no sound copy"));
  if (mending_.contains(name)) return mending_[name].push_back(std::move(done));
  const absl::Status read =
      SegmentReader(parts_.segments).ReadPayload(PositionOf(row), row.length()).status();
  if (read.ok()) return done(read);

  ++parts_.counts.damaged;
  mending_[name].push_back(std::move(done));
  FindCopy(name, 0, true, [=, this](absl::StatusOr<Payload> copy) {
    if (!copy.ok()) {
      LogError("cannot read a message; it stays in the backlog",
               {{"error", read.message()}, {"repair", copy.status().message()}});
      failed_at_[name] = parts_.executor.Uptime();
      return FinishMending(name, read);
    }
    parts_.writer.Write({{{shard_, topic}, row, *copy}}, RecordWriter::Mode::kOnlyReplace,
                        [=, this] {
                          LogWarning("replaced a damaged record with another broker's copy",
                                     {{"damage", read.message()}});
                          ++parts_.counts.repaired;
                          FinishMending(name, absl::OkStatus());
                        });
  });
}

void RecordCopier::FinishMending(RecordName name, const absl::Status& status) {
  auto waiting = mending_.extract(name);
  for (Done& done : waiting.mapped()) done(status);
}

void RecordCopier::FindCopy(RecordName name, int member, bool all_answered, Reply<Payload> reply) {
  const auto roster = parts_.view.roster();
  if (member >= roster->members_size()) {
    return reply(all_answered && member > 0
                     ? absl::DataLossError("no other broker has a sound copy")
                     : absl::UnavailableError("a broker that may have a sound copy is away"));
  }
  const MemberId asked = roster->members(member).id();
  if (NodeOf(asked) == parts_.links.self()) {
    return FindCopy(name, member + 1, all_answered, std::move(reply));
  }
  wire::RecordsRequest request;
  AddRange(name.first, name.second, name.second + 1, request);
  Request(NodeOf(asked), request,
          [=, this, reply = std::move(reply)](const absl::StatusOr<Parcel>& parcel) mutable {
            if (parcel.ok() && !parcel->payloads.empty()) return reply(parcel->payloads[0]);
            FindCopy(name, member + 1, all_answered && parcel.ok(), std::move(reply));
          });
}

void RecordCopier::Request(NodeId source, const wire::RecordsRequest& request,
                           Reply<Parcel> reply) {
  parts_.links.Call(source, wire::RECORDS, shard_, Parcel::Of(request),
                    ReplyOn(parts_.executor, std::move(reply)));
}

}  // namespace tidings
