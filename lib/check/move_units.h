// Works out which of a gang's running pods move together, for the check of a move plan. It goes by
// paths and the gang as written, and shares nothing with the planner.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/state/gang_pod.h"
#include "gangfit/detail/state/state.h"
#include "gangfit/gang.h"

namespace gangfit::detail {

// The running members of one gang, by name, by unit, and by the rules that tie them to each other.
// It borrows the gang and the pods' records.
class CheckedUnits {
 public:
  // Names a copy by the position and the copy number of each group on its path.
  using Key = std::vector<std::size_t>;

  struct Member {
    GangPod pod;
    const Group* leaf = nullptr;
    std::optional<Key> unit;  // not set if it never moves
    Key tie;                  // no rule of the gang binds two members that differ in this
    Key place;                // its copy and its index
    bool has_moved = false;
  };

  CheckedUnits(const State& state, const Group& root, const std::vector<GangPod>& pods) {
    const GangPaths paths(root);
    members_.reserve(pods.size());
    for (const GangPod& pod : pods) {
      std::optional<Member> member = Locate(root, paths, pod);
      if (!member) continue;
      if (!pod.name.empty() && state.FindPod(pod.name)->permanent) member->unit.reset();
      const std::size_t at = members_.size();
      if (!pod.name.empty()) by_name_.emplace(pod.name, at);
      if (member->unit) by_unit_[*member->unit].push_back(at);
      by_tie_[member->tie].push_back(at);
      ++claimants_[member->place];
      members_.push_back(*std::move(member));
    }
  }

  // Returns null if the gang has no running member of that name.
  Member* Find(std::string_view name) {
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? nullptr : &members_[found->second];
  }

  // Returns how many pods the member's unit has, with those of applied plans.
  [[nodiscard]] std::size_t SizeOfUnit(const Member& member) const {
    return member.unit ? by_unit_.at(*member.unit).size() : 0;
  }

  // Returns whether another running member has this one's index.
  [[nodiscard]] bool SharesItsIndex(const Member& member) const {
    return claimants_.at(member.place) > 1;
  }

  // Returns the pods outside the member's unit that a rule of the gang may tie to it.
  [[nodiscard]] std::vector<GangPod> AnchorsOf(const Member& member) const {
    std::vector<GangPod> anchors;
    for (const std::size_t other : by_tie_.at(member.tie)) {
      if (members_[other].unit != member.unit) anchors.push_back(members_[other].pod);
    }
    return anchors;
  }

 private:
  // Returns whether where a pod of a copy of the group may go can depend on that copy's other pods.
  static bool TiesItsPods(const Group& group) {
    return group.moves == Moves::kWhole || !group.required.empty() || group.spread_pods ||
           group.together || group.fabric == DeviceRule::kRequired;
  }

  // Returns nothing if the pod is not on a node, or the gang has no place for it.
  static std::optional<Member> Locate(const Group& root, const GangPaths& paths,
                                      const GangPod& pod) {
    Member member{pod, &root};
    std::optional<Key> tie;
    const auto note = [&] {
      if (!tie && TiesItsPods(*member.leaf)) tie = member.place;
      if (!member.unit && member.leaf->moves == Moves::kWhole) member.unit = member.place;
    };
    note();
    const Group* const leaf = paths.Follow(pod.group, [&](std::size_t child, std::size_t copy) {
      member.leaf = &member.leaf->groups[child];
      if (!tie && member.leaf->spread_replicas) tie = member.place;
      member.place.push_back(child);
      member.place.push_back(copy);
      note();
    });
    if (leaf == nullptr || !pod.node.valid() || pod.index < 0 || pod.index >= leaf->pods)
      return std::nullopt;
    member.place.push_back(static_cast<std::size_t>(pod.index));
    if (!member.unit && leaf->moves == Moves::kSingly) member.unit = member.place;
    member.tie = tie.value_or(member.place);
    return member;
  }

  std::vector<Member> members_;
  std::map<std::string_view, std::size_t> by_name_;
  std::map<Key, std::vector<std::size_t>> by_unit_;
  std::map<Key, std::vector<std::size_t>> by_tie_;
  std::map<Key, std::int64_t> claimants_;  // of each place
};

}  // namespace gangfit::detail
