#include "lib/check/plan.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/state/node_filter.h"
#include "lib/check/devices.h"

namespace gangfit::detail {
namespace {

// A pod of the plan, or a running member of the gang.
struct CheckedPod {
  std::int32_t index = 0;
  Slot node;  // not valid if it is done
  bool is_new = false;
  bool needs_room = false;  // it is new, and not on its node yet
  absl::Span<const DeviceUse> devices;
  const Group* leaf = nullptr;  // once it is found, unless the pod has requests of its own
};

using CheckedPods = std::vector<CheckedPod>;

// A NodeMask in a form that is quick to search.
struct MaskSets {
  std::string group;
  std::set<std::string> deny;
  std::optional<std::set<std::string>> allow;
};

bool AnyNew(const CheckedPods& pods) {
  return std::any_of(pods.begin(), pods.end(), [](const CheckedPod& pod) { return pod.is_new; });
}

// Checks one plan, and keeps the first broken rule.
class PlanChecker {
 public:
  PlanChecker(const State& state, const Gang& gang, absl::Span<const NodeMask> masks,
              const std::set<Slot>& counted)
      : state_(&state), gang_(&gang), devices_(state, counted) {
    for (const NodeMask& mask : masks) {
      masks_.push_back({mask.group, {mask.deny.begin(), mask.deny.end()}});
      if (mask.allow) masks_.back().allow.emplace(mask.allow->begin(), mask.allow->end());
    }
  }

  void Add(std::string_view group, CheckedPod pod) {
    by_path_[WithoutFirstCopies(group)].push_back(pod);
  }

  // From now on no minimum applies.
  void WaiveMinimums() { has_minimums_ = false; }

  absl::Status Run() {
    const Topology& first = state_->trees()[TopologyId(0)].topology();
    if (!CheckCopy(gang_->root, "", "", first).met) Fail("", "it is below its minimum");
    for (const auto& [path, pods] : by_path_) {
      if (AnyNew(pods)) Fail(path, "the gang has no such leaf");
    }
    return status_;
  }

 private:
  // What one copy of a group hands up to its parent.
  struct Copy {
    CheckedPods pods;  // those on a node
    bool met = false;  // it has its minimum
  };

  void Fail(const std::string& path, const std::string& fault) {
    if (!status_.ok()) return;
    status_ = Unmet("gang \"{}\": {}{}", gang_->root.name,
                    path.empty() ? "" : "group \"" + path + "\": ", fault);
  }

  [[nodiscard]] const NodeRecord& NodeOf(const CheckedPod& pod) const {
    return *state_->nodes()[pod.node];
  }

  [[nodiscard]] LabelPath DomainOf(const CheckedPod& pod, const Topology& topology,
                                   const std::string& level, const std::string& path) {
    const LabelledDomain domain = FindDomain(NodeOf(pod), topology, level);
    if (!domain.has_label && pod.is_new)
      Fail(path, Format("node \"{}\" has no {} label", NodeOf(pod).name, level));
    return domain.labels;
  }

  // `path` names this copy, and `stem` its group with no copy numbers.
  Copy CheckCopy(const Group& group, const std::string& path, const std::string& stem,
                 const Topology& inherited) {
    const Topology& topology = TopologyOf(group, inherited);
    Copy copy = group.groups.empty() ? CheckLeaf(group, path, stem)
                                     : CheckChildren(group, path, stem, topology);
    copy.met = copy.met || !has_minimums_;
    if (!AnyNew(copy.pods)) return copy;
    if (!copy.met) Fail(path, "it is placed in part, below its minimum");
    if (!group.required.empty()) {
      std::set<LabelPath> domains;
      for (const CheckedPod& pod : copy.pods)
        domains.insert(DomainOf(pod, topology, group.required, path));
      if (domains.size() > 1) Fail(path, Format("its pods are not in one {}", group.required));
    }
    if (group.spread_pods) {
      std::vector<CheckedPods> singles;
      for (const CheckedPod& pod : copy.pods) singles.push_back({pod});
      CheckSpread(singles, *group.spread_pods, topology, path, "pods");
    }
    if (group.fabric == DeviceRule::kRequired) {
      std::vector<PodWithDevices> users;
      for (const CheckedPod& pod : copy.pods)
        users.push_back({pod.leaf, pod.node, pod.devices, pod.needs_room});
      if (const auto fault = devices_.FabricFault(group, users)) Fail(path, *fault);
    }
    return copy;
  }

  [[nodiscard]] const Topology& TopologyOf(const Group& group, const Topology& inherited) const {
    for (const DomainTree& tree : state_->trees()) {
      if (tree.topology().name == group.topology) return tree.topology();
    }
    return inherited;
  }

  // Returns the paths of the group's copies. Without minimums, only those that have pods matter.
  [[nodiscard]] std::vector<std::string> CopiesOf(const Group& group,
                                                  const std::string& name) const {
    std::vector<std::string> paths;
    if (has_minimums_) {
      for (std::int64_t i = 0; i < group.replicas; ++i)
        paths.push_back(i == 0 ? name : Format("{}[{}]", name, i));
      return paths;
    }
    std::set<std::string> found;
    for (auto at = by_path_.lower_bound(name); at != by_path_.end() && at->first.starts_with(name);
         ++at) {
      const std::string path = at->first.substr(0, at->first.find('/', name.size()));
      if (path == name || path[name.size()] == '[') found.insert(path);
    }
    return {found.begin(), found.end()};
  }

  Copy CheckChildren(const Group& group, const std::string& path, const std::string& stem,
                     const Topology& topology) {
    Copy all;
    std::int64_t met_groups = 0;
    for (const Group& child : group.groups) {
      const std::string name = path.empty() ? child.name : path + "/" + child.name;
      const std::string child_stem = stem.empty() ? child.name : stem + "/" + child.name;
      std::vector<CheckedPods> copies;
      std::int64_t met_copies = 0;
      for (const std::string& copy_path : CopiesOf(child, name)) {
        Copy copy = CheckCopy(child, copy_path, child_stem, topology);
        met_copies += copy.met ? 1 : 0;
        all.pods.insert(all.pods.end(), copy.pods.begin(), copy.pods.end());
        copies.push_back(std::move(copy.pods));
      }
      if (!has_minimums_ || met_copies >= child.min_replicas.value_or(child.replicas)) {
        ++met_groups;
      } else if (std::any_of(copies.begin(), copies.end(), AnyNew)) {
        Fail(name, "it is placed in part, with fewer replicas than its minimum");
      }
      if (child.spread_replicas) {
        CheckSpread(copies, *child.spread_replicas, TopologyOf(child, topology), name, "replicas");
      }
    }
    all.met = met_groups >= group.min_groups.value_or(std::ssize(group.groups));
    return all;
  }

  Copy CheckLeaf(const Group& leaf, const std::string& path, const std::string& stem) {
    Copy copy;
    std::set<std::int32_t> indexes;
    const auto entry = by_path_.extract(path);
    const NodeFilter filter = NodeFilter::Of(leaf);
    for (CheckedPod& pod : entry ? entry.mapped() : CheckedPods()) {
      if (pod.leaf == nullptr) pod.leaf = &leaf;
      if (pod.index < 0 || pod.index >= leaf.pods) {
        if (pod.is_new) Fail(path, Format("it has no index {}", pod.index));
        continue;
      }
      if (!indexes.insert(pod.index).second && pod.is_new) {
        Fail(path, Format("index {} is placed twice", pod.index));
      }
      if (pod.node.valid()) copy.pods.push_back(pod);
      if (pod.needs_room) CheckNode(pod, filter, path, stem);
    }
    copy.met = std::ssize(indexes) >= leaf.min_pods.value_or(leaf.pods);
    return copy;
  }

  void CheckNode(const CheckedPod& pod, const NodeFilter& filter, const std::string& path,
                 const std::string& stem) {
    if (const std::optional<Rejection> rejection = RejectionOf(filter, NodeOf(pod))) {
      Fail(path,
           Format("node \"{}\" does not admit it ({})", NodeOf(pod).name, Name(rejection->cause)));
    }
    if (IsMasked(NodeOf(pod).name, stem)) {
      Fail(path, Format("node \"{}\" is masked", NodeOf(pod).name));
    }
    const std::string pods(kPodsName);
    if (!pod.leaf->requests.contains(pods)) TakeRoom(pod, pods, 1, path);
    for (const auto& [resource, amount] : pod.leaf->requests) TakeRoom(pod, resource, amount, path);
    if (const auto fault = devices_.Take({pod.leaf, pod.node, pod.devices})) Fail(path, *fault);
  }

  [[nodiscard]] bool IsMasked(const std::string& node, const std::string& stem) const {
    return std::any_of(masks_.begin(), masks_.end(), [&](const MaskSets& mask) {
      const bool binds = mask.group.empty() || (stem + "/").starts_with(mask.group + "/");
      return binds && (mask.deny.contains(node) || (mask.allow && !mask.allow->contains(node)));
    });
  }

  void TakeRoom(const CheckedPod& pod, const std::string& resource, std::int64_t amount,
                const std::string& path) {
    const std::int64_t free = state_->free().At(pod.node, state_->resources()->Find(resource));
    std::int64_t& left = left_.try_emplace({pod.node, resource}, free).first->second;
    if (amount <= left) {
      left -= amount;
    } else {
      Fail(path, Format(R"(node "{}" has too little free "{}")", NodeOf(pod).name, resource));
    }
  }

  // No domain that a new pod brings one of `units` into may then have more than the maximum.
  void CheckSpread(const std::vector<CheckedPods>& units, const Spread& spread,
                   const Topology& topology, const std::string& path, std::string_view what) {
    std::map<LabelPath, std::int64_t> present;
    std::set<LabelPath> entered;
    for (const CheckedPods& unit : units) {
      std::map<LabelPath, std::int64_t> running;
      for (const CheckedPod& pod : unit)
        running[DomainOf(pod, topology, spread.level, path)] += pod.is_new ? 0 : 1;
      for (const auto& [domain, pods] : running) {
        ++present[domain];
        if (pods == 0) entered.insert(domain);
      }
    }
    for (const LabelPath& domain : entered) {
      if (present[domain] > spread.max) {
        Fail(path, Format("more than {} of its {} are in one {}", spread.max, what, spread.level));
      }
    }
  }

  const State* state_;
  const Gang* gang_;
  DeviceChecker devices_;
  std::vector<MaskSets> masks_;
  std::map<std::string, CheckedPods> by_path_;  // members first
  std::map<std::pair<Slot, std::string>, std::int64_t> left_;
  bool has_minimums_ = true;
  absl::Status status_;
};

}  // namespace

LabelledDomain FindDomain(const NodeRecord& node, const Topology& topology,
                          std::string_view level) {
  LabelledDomain domain;
  bool reached = false;
  for (const Level& step : topology.levels) {
    const std::string_view value = domain.labels.emplace_back(
        step.key == kHostnameKey ? node.name : node.labels.Find(step.key).value_or(""));
    const bool is_level = step.name == level || step.key == level;
    if (is_level) domain.has_label = !value.empty();
    reached = reached || is_level;
    if (reached && !value.empty()) return domain;
  }
  domain.labels.emplace_back(node.name);
  return domain;
}

absl::Status CheckPlaced(const Gang& gang, const Plan& plan) {
  if (plan.gang != gang.root.name) {
    return Unmet(R"(the plan is for gang "{}", not "{}")", plan.gang, gang.root.name);
  }
  if (plan.verdict != Verdict::kPlaced) {
    return Unmet("gang \"{}\": the plan is {}, not placed", plan.gang, Name(plan.verdict));
  }
  if (plan.hold && (plan.hold->gang != plan.gang || plan.hold->priority > gang.priority))
    return Unmet(R"(gang "{}": the plan's hold is another gang's, or above its priority)",
                 plan.gang);
  return absl::OkStatus();
}

void AddCountedNodes(const State& state, const Plan& plan, std::set<Slot>& counted) {
  for (const PlacedPod& pod : plan.pods) {
    const Slot node = state.FindNode(pod.node);
    const NodeDevices* const devices = node.valid() ? state.devices().On(node) : nullptr;
    if (devices != nullptr && DeviceRoom::HasUnknownIds(*devices, node, state.free()))
      counted.insert(node);
  }
}

absl::Status CheckPlan(const State& state, absl::Span<const GangPod> members, const Gang& gang,
                       const Plan& plan, absl::Span<const NodeMask> masks,
                       const std::vector<bool>& bound, const std::set<Slot>& counted) {
  if (absl::Status status = CheckPlaced(gang, plan); !status.ok()) return status;
  GANGFIT_ASSERT(bound.empty() || bound.size() == plan.pods.size());
  PlanChecker checker(state, gang, masks, counted);
  for (const GangPod& member : members) {
    checker.Add(member.group, {member.index, member.node, false, false, member.devices});
  }
  for (std::size_t i = 0; i < plan.pods.size(); ++i) {
    const PlacedPod& pod = plan.pods[i];
    const Slot node = state.FindNode(pod.node);
    if (!node.valid()) return Unmet(R"(gang "{}": unknown node "{}")", plan.gang, pod.node);
    checker.Add(pod.group, {pod.index, node, true, bound.empty() || !bound[i], pod.devices});
  }
  return checker.Run();
}

absl::Status CheckMovedPods(const State& state, absl::Span<const GangPod> members, const Gang& gang,
                            const Plan& plan, absl::Span<const Group> leaves,
                            absl::Span<const NodeMask> masks) {
  const std::set<Slot> counted;
  PlanChecker checker(state, gang, masks, counted);
  checker.WaiveMinimums();
  for (const GangPod& member : members) {
    checker.Add(member.group, {member.index, member.node, false, false, member.devices});
  }
  for (std::size_t i = 0; i < plan.pods.size(); ++i) {
    const PlacedPod& pod = plan.pods[i];
    checker.Add(pod.group,
                {pod.index, state.FindNode(pod.node), true, true, pod.devices, &leaves[i]});
  }
  return checker.Run();
}

}  // namespace gangfit::detail
