// How many of a need's places one node has, as its victims are lifted and put back.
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

// Where devices count it works on the state itself, so put back all that is lifted before leaving.
class NodeSpace {
 public:
  NodeSpace(const RoomDemand& need, Victims& victims)
      : need_(&need),
        victims_(&victims),
        state_(&victims.state()),
        room_(need.per_place.size() + 1),
        slack_(need.per_place.size() + 1, INT64_MAX),
        columns_(state_->resources()->size(), need.per_place.size()) {
    for (std::size_t i = 0; i < need.per_place.size(); ++i) {
      if (need.per_place[i].resource.valid()) columns_[need.per_place[i].resource] = i;
    }
  }

  [[nodiscard]] bool has_devices() const { return has_devices_; }
  // Whether some node was too hard, so that a count was only a lower bound.
  [[nodiscard]] bool gave_up() const { return effort_.gave_up; }
  std::int64_t TakeWork() { return std::exchange(effort_.work, 0); }

  // False if the need may not use the node.
  bool Enter(Slot node) {
    if (!need_->Admits(state_->trees()[need_->topology], node)) return false;
    node_ = node;
    has_devices_ = !need_->claims.empty() && state_->devices().On(node) != nullptr;
    room_.back() = 0;
    for (std::size_t i = 0; i < need_->per_place.size(); ++i) {
      const absl::int128 room = state_->free().Net(node, need_->per_place[i].resource);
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

  // What would be left of the need's ith resource.
  [[nodiscard]] absl::int128 Slack(std::size_t i, std::int64_t places) const {
    return Room(i) - absl::int128(need_->per_place[i].value) * places;
  }

  bool Holds(std::int64_t places) {
    for (std::size_t i = 0; i < need_->per_place.size(); ++i) {
      if (Slack(i, places) < 0) return false;
    }
    return OnDevices(places) == places;
  }

  std::int64_t Places(std::int64_t most) {
    for (std::size_t i = 0; i < need_->per_place.size(); ++i) {
      if (Room(i) < need_->per_place[i].value) return 0;
    }
    for (std::size_t i = 0; i < need_->per_place.size(); ++i) {
      const std::int64_t each = need_->per_place[i].value;
      if (most > 1) most = Room(i) - each < each ? 1 : std::min(most, Room(i) / each);
    }
    return OnDevices(most);
  }

  // For IsInTheWay. The node must hold the places.
  void Aim(std::int64_t places) {
    for (std::size_t i = 0; i < need_->per_place.size(); ++i)
      slack_[i] = Room(i) - need_->per_place[i].value * places;
  }

  // Whether a lifted pod alone has more than those places left, of some resource.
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
    if (need_->claims.empty()) return most;
    effort_.work += kDeviceWork;
    return FitAlone(state_->devices(), state_->free(), node_, need_->claims, most, effort_);
  }

  const RoomDemand* need_;
  Victims* victims_;
  State* state_;
  Slot node_;
  bool has_devices_ = false;
  // As the need's demand, and then one for all other resources, which may wrap.
  std::vector<std::uint64_t> room_;
  std::vector<std::int64_t> slack_;
  IdVector<ResourceId, std::size_t> columns_;
  PackingEffort effort_{kMostSteps};
};

}  // namespace gangfit::detail
