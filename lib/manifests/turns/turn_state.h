// All that one gang's turn sees and the next one's must: the session, the quotas, and the pods by
// their labels.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "gangfit/changes.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/group_path.h"
#include "gangfit/manifests.h"
#include "gangfit/session.h"
#include "lib/manifests/common/accounts.h"
#include "lib/manifests/common/surroundings.h"
#include "lib/manifests/common/workload.h"
#include "lib/manifests/turns/occupancy.h"

namespace gangfit::manifests {

// Returns whether any rule between pods could bind one of the workload's.
inline bool MayHaveRelations(const Workload& workload, const Surroundings& around) {
  return std::any_of(workload.leaves.begin(), workload.leaves.end(), [&](const auto& leaf) {
    const PodTemplate& pod = *leaf.second.pod;
    return !around.bans.empty() || !pod.terms.empty() || !pod.skew_limits.empty();
  });
}

// The state between two turns. It borrows the input and the session.
class TurnState {
 public:
  TurnState(const Input& input, Session& session, bool is_for_moves = false)
      : input_(&input), session_(&session) {
    if (input.surroundings) accounts_ = input.surroundings->accounts;
    if (input.loaded.topologies) topologies_ = *input.loaded.topologies;
    for (const InputGang& gang : input.gangs) {
      if (!gang.workload) continue;
      if (!gang.workload->promises.empty()) promised_.push_back(&gang);
      if (!occupancy_ && MayHaveRelations(*gang.workload, *input.surroundings))
        occupancy_.emplace(input.loaded.nodes, input.loaded.pods, *input.surroundings);
    }
    if (is_for_moves) PrepareForMoves();
  }

  [[nodiscard]] const Input& input() const { return *input_; }
  [[nodiscard]] const std::vector<Topology>& topologies() const { return topologies_; }
  // Returns whether any pods of manifests may move. It is false unless `is_for_moves` was set.
  [[nodiscard]] bool has_movables() const { return has_movables_; }
  // Returns the scenario's gangs that may move. There are none unless `is_for_moves` was set.
  [[nodiscard]] const std::vector<GangRequest>& scenario_movables() const {
    return scenario_movables_;
  }
  Session& session() { return *session_; }
  Accounts& accounts() { return accounts_; }
  // Null if no gang has a rule between pods.
  Occupancy* occupancy() { return occupancy_ ? &*occupancy_ : nullptr; }
  // The gangs whose pods have been promised room and have not taken it yet.
  std::vector<const InputGang*>& promised() { return promised_; }
  // The positions of the pods that earlier turns have evicted.
  std::set<std::size_t>& evicted() { return evicted_; }
  // The names of the workloads that earlier turns have given pods.
  std::set<std::string>& grown() { return grown_; }

  // Returns the position of the input's running pod of this name, if there is one.
  std::optional<std::size_t> FindPod(std::string_view name) {
    const std::vector<Pod>& pods = input_->loaded.pods;
    for (std::size_t i = positions_.size(); i < pods.size(); ++i)
      positions_.emplace(pods[i].name, i);
    const auto found = positions_.find(name);
    return found == positions_.end() ? std::nullopt : std::optional(found->second);
  }

  // Adds a pod for each promise of room that binds this priority, but for those to the gang `own`.
  void AddPromisedRoom(const InputGang* own, std::int32_t priority, Changes& changes) const {
    for (const InputGang* other : promised_) {
      for (const Workload::Promise& promise : other->workload->promises) {
        if (other == own || promise.priority < priority) continue;
        changes.pods.push_back({.name = detail::Format("promise {} to {}", changes.pods.size(),
                                                       other->request.gang.root.name),
                                .node = promise.node,
                                .requests = promise.requests,
                                .preemptible = false});
      }
    }
  }

 private:
  void PrepareForMoves() {
    const auto moves = [](const Group& group) { return group.moves != Moves::kNever; };
    for (const InputGang& gang : input_->gangs) {
      if (!gang.workload && detail::AnyGroup(gang.request.gang.root, moves))
        scenario_movables_.push_back(gang.request);
    }
    if (!input_->surroundings) return;
    for (const MovableGang& movable : input_->surroundings->movables) {
      has_movables_ = true;
      if (!occupancy_ && MayHaveRelations(movable.workload, *input_->surroundings))
        occupancy_.emplace(input_->loaded.nodes, input_->loaded.pods, *input_->surroundings);
    }
  }

  const Input* input_;
  Session* session_;
  Accounts accounts_;
  std::vector<Topology> topologies_;
  std::optional<Occupancy> occupancy_;
  std::vector<const InputGang*> promised_;
  std::set<std::size_t> evicted_;
  std::set<std::string> grown_;
  bool has_movables_ = false;
  std::vector<GangRequest> scenario_movables_;
  std::unordered_map<std::string_view, std::size_t> positions_;  // filled when it is first needed
};

}  // namespace gangfit::manifests
