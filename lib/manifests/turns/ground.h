// All that one gang's turn sees and the next one's must: the session, the quotas, and the pods by
// their labels.
#pragma once

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <vector>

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

// It borrows the input and the session.
class Ground {
 public:
  Ground(const Input& input, Session& session) : input_(&input), session_(&session) {
    if (input.surroundings) accounts_ = input.surroundings->accounts;
    if (input.loaded.topologies) topologies_ = *input.loaded.topologies;
    for (const InputGang& gang : input.gangs) {
      if (!gang.workload) continue;
      if (!gang.workload->promises.empty()) promised_.push_back(&gang);
      if (!occupancy_ && MayHaveRelations(*gang.workload, *input.surroundings))
        occupancy_.emplace(input.loaded.nodes, input.loaded.pods, *input.surroundings);
    }
  }

  [[nodiscard]] const Input& input() const { return *input_; }
  [[nodiscard]] const std::vector<Topology>& topologies() const { return topologies_; }
  Session& session() { return *session_; }
  Accounts& accounts() { return accounts_; }
  // Null if no gang has a rule between pods.
  Occupancy* occupancy() { return occupancy_ ? &*occupancy_ : nullptr; }
  // The gangs whose pods have been promised room and have not taken it yet.
  std::vector<const InputGang*>& promised() { return promised_; }
  // The positions of the pods that earlier turns have evicted.
  std::set<std::size_t>& evicted() { return evicted_; }

 private:
  const Input* input_;
  Session* session_;
  Accounts accounts_;
  std::vector<Topology> topologies_;
  std::optional<Occupancy> occupancy_;
  std::vector<const InputGang*> promised_;
  std::set<std::size_t> evicted_;
};

}  // namespace gangfit::manifests
