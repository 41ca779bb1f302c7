#include "gangfit/detail/state/residents.h"

#include <algorithm>
#include <vector>

#include "gangfit/detail/base/assert.h"

namespace gangfit::detail {

void Residents::Add(Slot node, const PodRecord& pod) {
  if (nodes_.size() <= node.index()) nodes_.resize(node.index() + 1);
  const auto [entry, added] = ids_.try_emplace(pod.demand);
  if (added && vacant_.empty()) {
    vacant_.emplace_back(demands_.size());
    demands_.push_back({});
  }
  if (added) {
    entry->second = vacant_.back();
    vacant_.pop_back();
    demands_[entry->second].amounts = pod.demand;
  }
  ++demands_[entry->second].pods;
  nodes_[node].push_back(
      {&pod, entry->second, pod.priority, pod.eviction_cost, pod.preemptible, !pod.gang.empty()});
}

void Residents::Remove(Slot node, const PodRecord& pod) {
  std::vector<Resident>& own = nodes_[node];
  const auto found =
      std::find_if(own.begin(), own.end(), [&](const Resident& each) { return each.pod == &pod; });
  GANGFIT_ASSERT(found != own.end());
  if (--demands_[found->demand].pods == 0) {
    ids_.erase(pod.demand);
    vacant_.push_back(found->demand);
  }
  *found = own.back();
  own.pop_back();
}

}  // namespace gangfit::detail
