#include "lib/manifests/moves/step_replay.h"

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/turns/pod_filter.h"

namespace gangfit::manifests {

struct StepReplay::Arrival {
  std::size_t position = 0;
  OccupantId id = 0;
  const Pod* pod = nullptr;  // on its new node
  PodFilter filter;
};

StepReplay::~StepReplay() {
  for (const auto& [id, pod] : originals_) ground_->occupancy()->Move(id, *pod);
}

std::string StepReplay::Play(const MoveStep& step) {
  const Input& input = ground_->input();
  Occupancy* const occupancy = ground_->occupancy();
  std::vector<Arrival> waiting;
  std::string open_rule;
  for (const MovedPod& each : step.pods) {
    const std::size_t position = ground_->FindPod(each.pod).value();
    Pod& pod = moved_.emplace_back(input.loaded.pods[position]);
    std::tie(pod.node, pod.devices) = std::tie(each.to, each.devices);
    const Mover* const mover = gangs_->MoverOf(position);
    if (mover == nullptr) continue;
    if (!gangs_->OpenRuleOf(position).empty())
      open_rule = detail::Format("for {}, this is not evaluated: {}", pod.name,
                                 gangs_->OpenRuleOf(position));
    if (occupancy == nullptr) continue;
    const std::string& path = gangs_->PathOf(position);
    const OccupantId id = occupancy->FindPod(pod.name).value();
    originals_.emplace_back(id, (*occupancy)[id].pod);
    occupancy->SetPresent(id, false);
    waiting.push_back(
        {position, id, &pod,
         PodFilter::Of(*mover->workload.leaves.at(path).pod, GroupAt(mover->workload.root(), path),
                       *input.surroundings->LabelsOf(position), *occupancy)});
  }
  std::string broken = waiting.empty() ? "" : Enter(std::move(waiting));
  return open_rule.empty() ? broken : open_rule;
}

std::string StepReplay::Enter(std::vector<Arrival> waiting) {
  Occupancy& occupancy = *ground_->occupancy();
  const auto enter = [&](const Arrival& arrival) {
    if (!arrival.filter.Objection(occupancy.NodeNamed(arrival.pod->node)).empty()) return false;
    occupancy.Move(arrival.id, *arrival.pod);
    return true;
  };
  while (std::erase_if(waiting, enter) > 0) {
  }
  std::string broken;
  for (const Arrival& arrival : waiting) {
    const std::string rule(arrival.filter.Objection(occupancy.NodeNamed(arrival.pod->node)));
    std::vector<std::string> closed;
    for (std::size_t node = 0; node < occupancy.nodes().size(); ++node) {
      if (!arrival.filter.Objection(node).empty()) closed.push_back(occupancy.nodes()[node].name);
    }
    gangs_->Deny(arrival.position, std::move(closed), rule);
    broken = detail::Format("no plan was found or ruled out in which {} keeps its {}",
                            arrival.pod->name, rule);
  }
  for (const Arrival& arrival : waiting) occupancy.Move(arrival.id, *arrival.pod);
  return broken;
}

}  // namespace gangfit::manifests
