#include "lib/manifests/moves/movable_gangs.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_set>
#include <utility>

#include "lib/manifests/common/node_rules.h"
#include "lib/manifests/turns/gang_relations.h"

namespace gangfit::manifests {
namespace {

constexpr int kMostDenials = 4;

}  // namespace

MovableGangs::MovableGangs(TurnState& state, const std::string& fit)
    : state_(&state), pods_(&state.input().loaded.pods), around_(state.input().surroundings.get()) {
  if (around_ == nullptr) return;
  if (state.occupancy() != nullptr) may_move_.resize(state.occupancy()->Mark());
  const auto is_evicted = [&](const MovableGang::Place& place) {
    return state.evicted().contains(place.pod);
  };
  for (const MovableGang& movable : around_->movables) {
    if (movable.workload.name() != fit && !state.grown().contains(movable.workload.name()) &&
        std::none_of(movable.places.begin(), movable.places.end(), is_evicted))
      Enlist(movable);
  }
  for (std::size_t pod = 0; pod < around_->restarts.size(); ++pod) {
    const Restart& restart = around_->restarts[pod];
    if (restart.spec && restart.stays.empty() && !members_.contains(pod))
      gap_in_proof_ = "a move of " + (*pods_)[pod].name;
  }
}

void MovableGangs::Enlist(const MovableGang& movable) {
  Occupancy* const occupancy = state_->occupancy();
  for (const MovableGang::Place& place : movable.places) {
    members_.emplace(place.pod, Membership{entries_.size(), &place});
    const Pod& pod = (*pods_)[place.pod];
    top_priority_ = std::max(top_priority_, pod.priority);
    if (occupancy == nullptr || !around_->restarts[place.pod].stays.empty()) continue;
    if (const auto id = occupancy->FindPod(pod.name)) may_move_[*id] = true;
  }
  entries_.push_back({&movable});
}

const MovableGang* MovableGangs::MovableOf(std::size_t pod) const {
  const auto member = members_.find(pod);
  return member == members_.end() ? nullptr : entries_[member->second.entry].movable;
}

const std::string& MovableGangs::OpenRuleOf(std::size_t pod) const {
  const std::string& own = around_->restarts[pod].open_rule;
  return own.empty() ? entries_[members_.at(pod).entry].open_rule : own;
}

void MovableGangs::Deny(std::size_t pod, NodeMask mask) {
  Membership& member = members_.at(pod);
  ++member.denials;
  entries_[member.entry].denials.push_back(std::move(mask));
}

void MovableGangs::AddRelations(Entry& entry, Caution caution, GangRequest& request) {
  Occupancy& occupancy = *state_->occupancy();
  const auto set_present = [&](bool is_present) {
    for (const MovableGang::Place& place : entry.movable->places) {
      if (const auto id = occupancy.FindPod((*pods_)[place.pod].name))
        occupancy.SetPresent(*id, is_present);
    }
  };
  set_present(false);
  GangRelations relations(request.gang.root, entry.movable->workload, occupancy);
  relations.ExpectMoves(may_move_, caution == Caution::kStrict);
  entry.open_rule = relations.open_rule();
  if (entry.open_rule.empty()) relations.Restrict(request);
  set_present(true);
}

GangRequest MovableGangs::RequestOf(Entry& entry, Caution caution) {
  const Workload& workload = entry.movable->workload;
  GangRequest request = workload.input.request;
  if (caution == Caution::kSound) workload.DropStandIns(request.gang.root);
  if (MayHaveRelations(workload, *around_)) AddRelations(entry, caution, request);
  request.options.masks.insert(request.options.masks.end(), entry.denials.begin(),
                               entry.denials.end());
  return request;
}

// The session keeps a reserved pod's unit in place, and the pod still anchors its gang.
MoveProblem MovableGangs::Problem(Caution caution) {
  MoveProblem problem;
  auto& [gangs, changes] = problem;
  for (Entry& entry : entries_) gangs.push_back(RequestOf(entry, caution));
  for (const auto& [position, member] : members_) {
    const Restart& restart = around_->restarts[position];
    Pod& pod = changes.pods.emplace_back((*pods_)[position]);
    pod.gang = entries_[member.entry].movable->workload.name();
    std::tie(pod.group, pod.index) = std::tie(member.place->path, member.place->index);
    pod.eviction_cost = static_cast<std::int32_t>(std::clamp<std::int64_t>(
        std::int64_t{pod.eviction_cost} + restart.stated_cost, 0, INT32_MAX));
    pod.reserved = !restart.stays.empty() || member.denials >= kMostDenials ||
                   (caution != Caution::kSound && !OpenRuleOf(position).empty());
  }
  AddOtherPods(changes);
  return problem;
}

// A gang's pods that have ended or are ending have no place in its movable tree.
void MovableGangs::AddOtherPods(Changes& changes) const {
  if (around_ == nullptr) return;
  std::unordered_set<std::string_view> gangs;
  for (const Entry& entry : entries_) {
    if (!entry.movable->is_gang) continue;
    gangs.insert(entry.movable->job);
    changes.removed_gangs.push_back(entry.movable->job);
  }
  for (std::size_t i = 0; i < pods_->size(); ++i) {
    const Pod& pod = (*pods_)[i];
    if (members_.contains(i) || state_->evicted().contains(i)) continue;
    if (gangs.contains(pod.gang)) {
      Pod& outsider = changes.pods.emplace_back(pod);
      outsider.gang = outsider.group = "";
    } else if (i < around_->restarts.size() && around_->restarts[i].leaves_with_its_tenants) {
      changes.pods.emplace_back(pod).permanent = true;
    }
  }
}

MoveProblem MovableGangs::ProblemWithThoseThatStay() {
  MoveProblem problem = Problem(Caution::kSound);
  auto& [gangs, changes] = problem;
  std::unordered_set<std::string> changed;
  for (Pod& pod : changes.pods) {
    pod.reserved = false;
    changed.insert(pod.name);
  }
  for (std::size_t i = 0; i < around_->restarts.size(); ++i) {
    if (around_->restarts[i].stays.empty() || changed.contains((*pods_)[i].name)) continue;
    Pod& pod = changes.pods.emplace_back((*pods_)[i]);
    std::tie(pod.gang, pod.group, pod.index) = std::tuple("the pod " + pod.name, "", 0);
    gangs.push_back({{{.name = pod.gang,
                       .pods = 1,
                       .requests = pod.requests,
                       .tolerations = {EveryTaint()},
                       .moves = Moves::kSingly}}});
  }
  return problem;
}

}  // namespace gangfit::manifests
