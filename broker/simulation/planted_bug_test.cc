// Each of the cluster run's checks has to catch a bug that is planted in the disks or the packets.

#include "broker/simulation/planted_bug.h"

#include <set>

#include "absl/strings/match.h"
#include "broker/partition/entry.h"

namespace tidings {
namespace {

using Tamper = std::function<void(int from, int to, wire::Envelope&, std::vector<Payload>&)>;

Plant InPackets(const Tamper& tamper) {
  return [tamper](SimulatedCluster& cluster) {
    cluster.network().tap = [tamper](int from, int to, Packet& packet) {
      wire::Envelope envelope;
      ASSERT_TRUE(envelope.ParseFromString(packet.header));
      tamper(from, to, envelope, packet.payloads);
      packet.header = envelope.SerializeAsString();
    };
  };
}

TEST(PlantedBug, ConfirmingBeforeTheSync) {
  // Only the syncs of messages are left out, so that the volumes still open.
  const Plant skip_syncs = [](SimulatedCluster& cluster) {
    cluster.disk_observer = [&cluster](int node, auto operation, const std::string& path) {
      const bool is_log_sync =
          operation == SimulatedDisk::Operation::kSync && absl::EndsWith(path, ".segment");
      if (!is_log_sync || cluster.broker(node) == nullptr) return SimulatedDisk::Outcome::kDone;
      const DiskImage::File& file = *cluster.broker(node)->disk().image().Find(path);
      const bool has_message = file.bytes.find("message-", file.synced) != std::string::npos;
      return has_message && file.written + 2000 < file.bytes.size()
                 ? SimulatedDisk::Outcome::kSilentlySkipped
                 : SimulatedDisk::Outcome::kDone;
    };
  };
  EXPECT_TRUE(IsCaught(skip_syncs, "lost message"));
}

TEST(PlantedBug, AlteringAMessage) {
  EXPECT_TRUE(IsCaught(InPackets([](int, int, auto& envelope, auto& payloads) {
                         if (envelope.kind() != wire::REPLY || payloads.empty()) return;
                         std::string altered = *payloads[0];
                         if (const size_t at = altered.find("message-"); at != std::string::npos) {
                           altered[at] = 'M';
                         }
                         payloads[0] = std::make_shared<const std::string>(altered);
                       }),
                       "altered"));
}

TEST(PlantedBug, ConfirmingAnAckThatDoesNothing) {
  EXPECT_TRUE(IsCaught(InPackets([](int, int, auto& envelope, auto&) {
                         if (envelope.kind() != wire::SETTLE) return;
                         auto settle = Parcel{envelope.body()}.As<wire::Settle>();
                         for (uint32_t& epoch : *settle.mutable_epochs()) epoch = 99;
                         envelope.set_body(settle.SerializeAsString());
                       }),
                       "forgot the ack"));
}

TEST(PlantedBug, RepeatingAPublishThatWasStored) {
  const auto publishes = std::make_shared<std::set<std::tuple<int, uint64_t, uint64_t>>>();
  EXPECT_TRUE(
      IsCaught(InPackets([=](int from, int to, auto& envelope, auto&) {
                 if (envelope.kind() == wire::PUBLISH && envelope.call() % 2 == 0) {
                   publishes->insert({from, envelope.boot(), envelope.call()});
                 } else if (envelope.kind() == wire::REPLY &&
                            publishes->erase({to, envelope.heard_boot(), envelope.call()})) {
                   envelope.set_code(Declined("").raw_code());
                 }
               }),
               "two ids"));
}

TEST(PlantedBug, AFollowerThatAppliesSomethingElse) {
  EXPECT_TRUE(IsCaught(InPackets([](int, int to, auto& envelope, auto& payloads) {
                         if (envelope.kind() != wire::RAFT || envelope.group() == 0 || to != 1)
                           return;
                         for (Payload& entry : payloads) {
                           if (!absl::StrContains(*entry, "message-")) continue;
                           entry = Restamped(*entry, DecodeEntry(*entry).publish().micros() + 1);
                         }
                       }),
                       "disagrees"));
}

TEST(PlantedBug, ReportingAWrongBacklog) {
  EXPECT_TRUE(IsCaught(InPackets([](int, int, auto& envelope, auto&) {
                         if (envelope.kind() != wire::BACKLOG_REPORT) return;
                         auto report = Parcel{envelope.body()}.As<wire::BacklogReport>();
                         for (auto& row : *report.mutable_rows())
                           row.set_messages(row.messages() * 2);
                         envelope.set_body(report.SerializeAsString());
                       }),
                       "but reports"));
}

TEST(PlantedBug, LeasingMessagesAndNotDeliveringThem) {
  const Plant plant = [](SimulatedCluster& cluster) {
    cluster.network().tap = [](int, int, Packet& packet) {
      wire::Envelope envelope;
      ASSERT_TRUE(envelope.ParseFromString(packet.header));
      if (envelope.kind() == wire::FETCH) {
        auto fetch = Parcel{envelope.body()}.As<wire::Fetch>();
        fetch.set_lease_micros(600'000'000);
        envelope.set_body(fetch.SerializeAsString());
      } else if (envelope.kind() == wire::REPLY && !packet.payloads.empty() &&
                 envelope.call() % 5 == 0) {
        envelope.set_code(Declined("").raw_code());
      }
      packet.header = envelope.SerializeAsString();
    };
  };
  EXPECT_TRUE(IsCaught(plant, "streams have stalled"));
}

TEST(PlantedBug, SayingThatATopicIsMissing) {
  EXPECT_TRUE(IsCaught(InPackets([](int, int, auto& envelope, auto& payloads) {
                         if (envelope.kind() != wire::PUBLISH) return;
                         stored::ShardEntry header = DecodeEntry(*payloads[0]);
                         header.set_topic(999'999);
                         payloads[0] = EncodeEntry(header);
                       }),
                       "Publish gave NOT_FOUND"));
}

TEST(PlantedBug, AReplicaThatNeverCatchesUp) {
  EXPECT_TRUE(IsCaught(InPackets([](int, int to, auto& envelope, auto&) {
                         if (envelope.kind() == wire::RAFT && to == 2) envelope.set_cluster(0);
                       }),
                       "does not settle"));
}

}  // namespace
}  // namespace tidings
