// Counts how many of a demand's places fit on one node, as its victims are lifted and put back.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/numeric/int128.h"
#include "gangfit/detail/devices/device_fit.h"
#include "gangfit/detail/preempt/room_demand.h"
#include "gangfit/detail/preempt/victims.h"

namespace gangfit::detail {

// A scratch copy of one node's free room, which starts with no node. Lifting a pod changes only the
// copy, unless has_devices(): it is then lifted in the state too, and the caller must put it back
// before turning to another node.
class NodeSpace {
 public:
  NodeSpace(const RoomDemand& demand, Victims& victims)
      : demand_(&demand),
        victims_(&victims),
        state_(&victims.state()),
        room_(demand.per_place.size() + 1),
        slack_(demand.per_place.size() + 1, INT64_MAX),
        columns_(state_->resources()->size(), demand.per_place.size()) {
    for (std::size_t i = 0; i < demand.per_place.size(); ++i) {
      if (demand.per_place[i].resource.valid()) columns_[demand.per_place[i].resource] = i;
    }
  }

  [[nodiscard]] bool has_devices() const { return has_devices_; }
  // Returns whether some node was too hard to count, so that a count was only a lower bound.
  [[nodiscard]] bool gave_up() const { return effort_.gave_up; }
  std::int64_t TakeWork() { return std::exchange(effort_.work, 0); }

  // Turns to the node, with its present free room. Returns false if the demand may not use it.
  bool Enter(Slot node) {
    if (!demand_->Admits(state_->trees()[demand_->topology], node)) return false;
    node_ = node;
    has_devices_ = !demand_->claims.empty() && state_->devices().On(node) != nullptr;
    room_.back() = 0;
    for (std::size_t i = 0; i < demand_->per_place.size(); ++i) {
      const absl::int128 room = state_->free().Net(node, demand_->per_place[i].resource);
      // Lifting leads from here to what is allocatable, so this is the only way out of 64 bits.
      effort_.gave_up = effort_.gave_up || room < -INT64_MAX;
      if (room < -INT64_MAX) return false;
      room_[i] = static_cast<std::uint64_t>(room);
    }
    return true;
  }

  void Lift(VictimId id) {
    for (const Amount& amount : *(*victims_)[id].demand)
      room_[columns_[amount.resource]] += static_cast<std::uint64_t>(amount.value);
    if (has_devices_) victims_->Lift(id);
  }

  void PutBack(VictimId id) {
    for (const Amount& amount : *(*victims_)[id].demand)
      room_[columns_[amount.resource]] -= static_cast<std::uint64_t>(amount.value);
    if (has_devices_) victims_->PutBack(id);
  }

  // Returns what would be left of the demand's ith resource after so many places.
  [[nodiscard]] absl::int128 Slack(std::size_t i, std::int64_t places) const {
    return Room(i) - absl::int128(demand_->per_place[i].value) * places;
  }

  // Returns whether so many places fit.
  bool Fits(std::int64_t places) {
    for (std::size_t i = 0; i < demand_->per_place.size(); ++i) {
      if (Slack(i, places) < 0) return false;
    }
    return OnDevices(places) == places;
  }

  // Returns how many places fit, up to `most`.
  std::int64_t Places(std::int64_t most) {
    for (std::size_t i = 0; i < demand_->per_place.size(); ++i) {
      if (Room(i) < demand_->per_place[i].value) return 0;
    }
    for (std::size_t i = 0; i < demand_->per_place.size(); ++i) {
      const std::int64_t each = demand_->per_place[i].value;
      if (most > 1) most = Room(i) - each < each ? 1 : std::min(most, Room(i) / each);
    }
    return OnDevices(most);
  }

  // Notes what so many places would leave, for IsInTheWay.
  // REQUIRES: the places fit.
  void NoteSlack(std::int64_t places) {
    for (std::size_t i = 0; i < demand_->per_place.size(); ++i)
      slack_[i] = Room(i) - demand_->per_place[i].value * places;
  }

  // Returns whether a lifted pod alone needs more of some resource than the noted slack.
  [[nodiscard]] bool IsInTheWay(VictimId id) const {
    bool is_in_the_way = false;
    for (const Amount& amount : *(*victims_)[id].demand)
      is_in_the_way |= amount.value > slack_[columns_[amount.resource]];
    return is_in_the_way;
  }

 private:
  static constexpr std::int64_t kMostSteps = 1'000;
  static constexpr std::int64_t kDeviceWork = 16;

  [[nodiscard]] std::int64_t Room(std::size_t i) const {
    return static_cast<std::int64_t>(room_[i]);
  }

  std::int64_t OnDevices(std::int64_t most) {
    if (demand_->claims.empty()) return most;
    effort_.work += kDeviceWork;
    return FitAlone(state_->devices(), state_->free(), node_, demand_->claims, most, effort_);
  }

  const RoomDemand* demand_;
  Victims* victims_;
  State* state_;
  Slot node_;
  bool has_devices_ = false;
  // One entry for each resource of a place, and a last one for all others, which may wrap.
  std::vector<std::uint64_t> room_;
  std::vector<std::int64_t> slack_;
  IdVector<ResourceId, std::size_t> columns_;
  PackingEffort effort_{kMostSteps};
};

}  // namespace gangfit::detail
