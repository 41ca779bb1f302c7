#include "lib/manifests/moves/pod_sorter.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/group_path.h"
#include "gangfit/limits.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/common/tenants.h"
#include "lib/manifests/common/workloads.h"
#include "lib/manifests/fields/shared_gpus.h"
#include "lib/manifests/moves/movable_tree.h"

namespace gangfit::manifests {
namespace {

// The API server refuses to evict a pod that more than one budget selects.
void KeepPodsOfSeveralBudgets(Collection& out) {
  std::unordered_map<std::string_view, std::vector<std::string_view>> budgets;  // by pod
  for (const DisruptionBudget& budget : out.disruption_budgets.values) {
    for (const std::string& pod : budget.pods) budgets[pod].push_back(budget.name);
  }
  for (std::size_t i = 0; !budgets.empty() && i < out.around.restarts.size(); ++i) {
    const auto own = budgets.find(out.pods.values[i].name);
    if (own == budgets.end() || own->second.size() < 2 || !out.around.restarts[i].spec) continue;
    out.around.restarts[i].stays =
        detail::Format("Kubernetes evicts no pod that is under two disruption budgets, {} and {}",
                       own->second[0], own->second[1]);
  }
}

// Returns the rule that a pod in no gang has by naming one, or the empty string.
std::string RuleOfAbsentGang(const Pod& pod, const PodLabels& labels, const Collection& out) {
  if (!pod.gang.empty()) return "its place in " + pod.gang;
  std::string rule;
  labels.ForEach([&](std::string_view key, std::string_view value) {
    if (std::find(kGroupKeys.begin(), kGroupKeys.end(), key) == kGroupKeys.end()) return;
    const std::string name = Qualified(labels.Text(kNamespaceKey), value);
    if (!out.pod_groups.contains({key, name})) {
      rule = Missing("PodGroup", name, "podgroups");
    } else if (key != kNativeGroupKey) {
      rule = "its place in PodGroup " + name;
    }
  });
  return rule;
}

// Returns the path of the outermost group that moves whole at or above the leaf, if there is one.
std::optional<std::string> WholeUnitOf(const Group& root, const std::string& leaf) {
  if (root.moves == Moves::kWhole) return "";
  for (std::size_t end = 0; end < leaf.size();) {
    end = std::min(leaf.find('/', end + 1), leaf.size());
    if (GroupAt(root, leaf.substr(0, end)).moves == Moves::kWhole) return leaf.substr(0, end);
  }
  return std::nullopt;
}

// KAI deletes the pod that keeps a GPU for its tenants once they have left. It has given that GPU
// up if they are in the input.
bool LeavesWithItsTenants(const Pod& pod, const PodLabels& labels) {
  const auto gpus = pod.requests.find(std::string(kNvidiaGpu));
  return gpus != pod.requests.end() && gpus->second == 0 && IsKaiReservation(labels);
}

class PodSorter {
 public:
  explicit PodSorter(Collection& out) : out_(&out) {
    for (const Workload& workload : out.workloads) {
      if (!workload.has_no_pods()) gangs_.emplace(workload.name(), &workload);
      names_.insert(workload.name());
    }
    for (const Group& gang : out.running_gangs.values) names_.insert(gang.name);
    for (const Pod& pod : out.pods.values) {
      if (!pod.gang.empty()) names_.insert(pod.gang);
    }
  }

  void Run() && {
    for (std::size_t i = 0; i < out_->around.restarts.size(); ++i) {
      if (RestartOf(i).spec || !RestartOf(i).stays.empty()) Sort(i);
    }
    for (const auto& [name, sets] : sets_of_groups_) {
      if (sets.size() > 1) NoteSplitGroup(name, sets);
    }
    for (const PodsOfOneGang& set : sets_) AddMovableGang(set);
  }

 private:
  struct PodsOfOneGang {
    const Workload* gang = nullptr;
    std::string group;  // the name of some that restart together, if it has any such
    std::vector<std::size_t> pods;
  };

  Restart& RestartOf(std::size_t pod) { return out_->around.restarts[pod]; }

  [[nodiscard]] const Workload* GangOf(const Pod& pod) const {
    const auto gang = pod.gang.empty() ? gangs_.end() : gangs_.find(pod.gang);
    if (gang == gangs_.end()) return nullptr;
    const Group* const leaf = detail::GangPaths(gang->second->root()).Find(pod.group);
    return leaf != nullptr && leaf->groups.empty() ? gang->second : nullptr;
  }

  // Returns the position of the set under this key, and adds one if there is none.
  template <class Key>
  std::size_t SetAt(std::map<Key, std::size_t>& positions, const Key& key) {
    const auto [entry, added] = positions.try_emplace(key, sets_.size());
    if (added) sets_.emplace_back();
    return entry->second;
  }

  // Pods that restart alone and are in no gang share a movable gang if nothing tells them apart.
  void Sort(std::size_t pod) {
    const PodLabels& labels = *out_->around.LabelsOf(pod);
    Restart& restart = RestartOf(pod);
    const Workload* const gang = GangOf(out_->pods.values[pod]);
    if (gang != nullptr && gang->stated_moves != Moves::kNever) restart.consents = true;
    const std::string group = out_->controllers.Judge(labels, restart);
    if (gang == nullptr && group.empty() && !restart.stays.empty()) return;
    std::size_t at = 0;
    if (gang != nullptr) {
      at = SetAt(of_gangs_, gang);
    } else if (!group.empty()) {
      at = SetAt(of_groups_, group);
    } else {
      at = SetAt(of_shapes_, {&labels, restart.spec.get(),
                              NeedsOwnLeaf(*restart.spec, false) ? pod : SIZE_MAX});
    }
    sets_[at].gang = gang;
    sets_[at].pods.push_back(pod);
    if (!group.empty()) {
      sets_[at].group = group;
      sets_of_groups_[group].insert(at);
    }
    if (gang != nullptr || !restart.open_rule.empty()) return;
    restart.open_rule = RuleOfAbsentGang(out_->pods.values[pod], labels, *out_);
    if (restart.open_rule.empty()) restart.open_rule = restart.level_rule;
  }

  void NoteSplitGroup(const std::string& name, const std::set<std::size_t>& sets) {
    for (const std::size_t set : sets) {
      for (const std::size_t pod : sets_[set].pods)
        RestartOf(pod).open_rule = "the restart of " + name + ", which spans several gangs";
    }
  }

  std::string NewName(std::string name, const std::string& otherwise) {
    if (names_.contains(name)) name = otherwise;
    while (!names_.insert(name).second) name += '+';
    return name;
  }

  void AddMovableGang(const PodsOfOneGang& set) {
    const auto stays = [&](std::size_t pod) { return !RestartOf(pod).stays.empty(); };
    if (std::all_of(set.pods.begin(), set.pods.end(), stays)) return;
    const Pod& first = out_->pods.values[set.pods.front()];
    const PodLabels& labels = *out_->around.LabelsOf(set.pods.front());
    MovableGang& movable = out_->around.movables.emplace_back();
    Workload& workload = movable.workload;
    workload.name_space = labels.Text(kNamespaceKey);
    workload.gang().priority = first.priority;
    movable.is_gang = set.gang != nullptr;
    if (movable.is_gang) {
      movable.job = workload.root().name = set.gang->name();
      const bool is_whole = !set.group.empty() || set.gang->standing.restarts_together;
      BuildMovableTree(set.gang->root(), set.pods,
                       is_whole ? Moves::kWhole : set.gang->stated_moves, *out_, movable);
      NoteRulesOfGang(*set.gang, movable);
    } else {
      movable.job = set.group.empty() ? JobOf(labels) : set.group;
      workload.root().name = NewName(movable.job, first.name);
      BuildMovableTree({.pods = 1}, set.pods, set.group.empty() ? Moves::kSingly : Moves::kWhole,
                       *out_, movable);
    }
    KeepWholeUnits(movable);
    const bool is_too_varied = std::ssize(workload.leaves) > limits::kGangShapes;
    for (const std::size_t pod : set.pods) {
      if (is_too_varied) RestartOf(pod).open_rule = "the rules of so many unlike pods";
    }
    if (is_too_varied || std::all_of(set.pods.begin(), set.pods.end(), stays))
      out_->around.movables.pop_back();
  }

  void NoteRulesOfGang(const Workload& gang, MovableGang& movable) {
    std::string rule = gang.unread_rule;
    if (!gang.device_policies.empty()) rule = "its deviceTopology";
    for (const auto& [path, notice] : gang.notices) {
      if (MayBar(notice.effect)) rule = notice.rule;
    }
    if (!rule.empty()) movable.workload.NoteRule("", rule);
    if (detail::AnyGroup(gang.root(), [](const Group& group) { return !group.required.empty(); }))
      return;
    // The other schedulers have turned such annotations into a pod group's rules.
    for (const MovableGang::Place& place : movable.places) {
      const std::string& level = RestartOf(place.pod).level_rule;
      if (level.starts_with("annotation kueue.")) movable.workload.NoteRule(place.path, level);
    }
  }

  // A unit stays if one of its pods does.
  void KeepWholeUnits(const MovableGang& movable) {
    std::map<std::string, std::string> reasons;  // by the units' paths
    for (const MovableGang::Place& place : movable.places) {
      const std::string& stays = RestartOf(place.pod).stays;
      if (stays.empty()) continue;
      if (const auto unit = WholeUnitOf(movable.workload.root(), place.path))
        reasons.try_emplace(*unit,
                            detail::Format("it restarts together with {}, which stays, as {}",
                                           out_->pods.values[place.pod].name, stays));
    }
    if (reasons.empty()) return;
    for (const MovableGang::Place& place : movable.places) {
      const auto unit = WholeUnitOf(movable.workload.root(), place.path);
      std::string& stays = RestartOf(place.pod).stays;
      if (unit && stays.empty() && reasons.contains(*unit)) stays = reasons.at(*unit);
    }
  }

  Collection* out_;
  std::unordered_map<std::string_view, const Workload*> gangs_;
  std::unordered_set<std::string> names_;  // that a new gang cannot have
  std::vector<PodsOfOneGang> sets_;
  std::map<const Workload*, std::size_t> of_gangs_;
  std::map<std::string, std::size_t> of_groups_;
  std::map<std::tuple<const PodLabels*, const PodTemplate*, std::size_t>, std::size_t> of_shapes_;
  std::map<std::string, std::set<std::size_t>> sets_of_groups_;
};

class MovableGangDialect final : public Dialect {
 public:
  absl::Status Finish(Collection& out) override {
    if (!out.is_for_turns || out.around.restarts.empty()) return absl::OkStatus();
    KeepPodsOfSeveralBudgets(out);
    PodSorter(out).Run();
    return absl::OkStatus();
  }
};

}  // namespace

std::unique_ptr<Dialect> NewMovableGangDialect() { return std::make_unique<MovableGangDialect>(); }

void FinishRestarts(Collection& out) {
  for (std::size_t i = 0; i < out.around.restarts.size(); ++i) {
    Restart& restart = out.around.restarts[i];
    if (!restart.stays.empty() && LeavesWithItsTenants(out.pods.values[i], *out.around.LabelsOf(i)))
      restart = {.leaves_with_its_tenants = true};
  }
  for (const MovableGang& movable : out.around.movables) {
    for (const MovableGang::Place& place : movable.places) {
      std::string& rule = out.around.restarts[place.pod].open_rule;
      for (const auto& [path, notice] : movable.workload.notices) {
        if (rule.empty() && MayBar(notice.effect) && IsAtOrBelow(place.path, path))
          rule = notice.rule;
      }
      const PodLabels& labels = *out.around.LabelsOf(place.pod);
      if (out.pods.values[place.pod].shares.empty() &&
          (labels.Find("@gpu-fraction") || labels.Find("@gpu-memory")))
        rule = "a part of a GPU on nodes that list their GPUs in another way";
    }
  }
}

}  // namespace gangfit::manifests
