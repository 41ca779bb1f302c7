#include "lib/manifests/moves/step_replay.h"

#include <cstddef>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "lib/manifests/common/paths.h"
#include "lib/manifests/turns/pod_filter.h"

namespace gangfit::manifests {

struct StepReplay::Arrival {
  std::size_t position = 0;
  OccupantId id = 0;
  const Pod* pod = nullptr;  // on its new node
  PodFilter filter;
};

void StepReplay::TakeBack(std::size_t kept) {
  for (; originals_.size() > kept; originals_.pop_back()) {
    const auto [id, pod] = originals_.back();
    if (pod != nullptr) state_->occupancy()->Move(id, *pod);
  }
  moved_.resize(kept);
}

std::vector<RefusedPod> StepReplay::Play(const MoveStep& step) {
  const Input& input = state_->input();
  Occupancy* const occupancy = state_->occupancy();
  std::vector<Arrival> waiting;
  for (const MovedPod& each : step.pods) {
    const std::size_t position = state_->FindPod(each.pod).value();
    Pod& pod = moved_.emplace_back(input.loaded.pods[position]);
    std::tie(pod.node, pod.devices) = std::tie(each.to, each.devices);
    originals_.emplace_back(0, nullptr);
    const MovableGang* const movable = gangs_->MovableOf(position);
    if (movable == nullptr || occupancy == nullptr) continue;
    const std::string& path = gangs_->PathOf(position);
    const OccupantId id = occupancy->FindPod(pod.name).value();
    originals_.back() = {id, (*occupancy)[id].pod};
    occupancy->SetPresent(id, false);
    waiting.push_back({position, id, &pod,
                       PodFilter::Of(*movable->workload.leaves.at(path).pod,
                                     GroupAt(movable->workload.root(), path),
                                     *input.surroundings->LabelsOf(position), *occupancy)});
  }
  return waiting.empty() ? std::vector<RefusedPod>() : Enter(std::move(waiting));
}

std::vector<RefusedPod> StepReplay::Enter(std::vector<Arrival> waiting) {
  Occupancy& occupancy = *state_->occupancy();
  const auto enter = [&](const Arrival& arrival) {
    if (!arrival.filter.Objection(occupancy.NodeNamed(arrival.pod->node)).empty()) return false;
    occupancy.Move(arrival.id, *arrival.pod);
    return true;
  };
  while (std::erase_if(waiting, enter) > 0) {
  }
  std::vector<RefusedPod> refused;
  for (const Arrival& arrival : waiting) {
    NodeMask mask{.group = gangs_->PathOf(arrival.position),
                  .rule = arrival.filter.DescribeObjection(occupancy.NodeNamed(arrival.pod->node))};
    for (std::size_t node = 0; node < occupancy.nodes().size(); ++node) {
      if (!arrival.filter.Objection(node).empty())
        mask.deny.push_back(occupancy.nodes()[node].name);
    }
    refused.push_back({arrival.position, std::move(mask)});
  }
  for (const Arrival& arrival : waiting) occupancy.Move(arrival.id, *arrival.pod);
  return refused;
}

}  // namespace gangfit::manifests
