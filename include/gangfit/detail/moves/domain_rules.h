// The `required` levels and the spreads of gangs, as tests on one pod at a time.
//
// The exact search for moves uses them to give up early, and to learn which pods are in the way.
// They never refuse what FindRoom would allow, and FindRoom has the last word on the rest.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/state/topology_level.h"

namespace gangfit::detail {

// A mover, a new pod of the goal's gang, or a member that stays. A mover has its MoverId's index.
using DraftPodId = Id<struct DraftPodTag>;

// One rule of one copy, or of all the copies of one group.
struct DomainRule {
  enum class Kind : std::uint8_t { kRequired, kSpreadPods, kSpreadReplicas };
  struct Entry {
    DraftPodId pod;
    std::size_t copy = 0;
  };

  // Returns whether a pod on `other` counts against one that comes to `node`.
  [[nodiscard]] bool Counts(Slot other, Slot node) const {
    return (level.DomainOf(other) == level.DomainOf(node)) != (kind == Kind::kRequired);
  }

  // `where(pod)` gives the node of each other pod, which is not valid for one that does not count.
  template <class Where>
  [[nodiscard]] bool Admits(Entry newcomer, Slot node, const Where& where) const {
    std::int64_t pods = 0;
    absl::InlinedVector<std::size_t, 8> copies;
    for (const Entry& entry : entries) {
      const Slot other = entry.pod == newcomer.pod ? Slot() : where(entry.pod);
      if (!other.valid() || !Counts(other, node)) continue;
      if (kind == Kind::kSpreadReplicas && entry.copy == newcomer.copy) return true;
      ++pods;
      if (std::count(copies.begin(), copies.end(), entry.copy) == 0) copies.push_back(entry.copy);
    }
    return (kind == Kind::kSpreadReplicas ? std::ssize(copies) : pods) < max;
  }

  Kind kind = Kind::kRequired;
  TopologyLevel level;
  std::int64_t max = 1;
  std::vector<Entry> entries;
};

// The rules of all gangs that a search may touch.
class DomainRules {
 public:
  struct Member {
    DraftPodId pod;
    std::string_view group;
    Slot home;  // not valid for a new pod
  };

  void AddGang(const State& state, const Group& root, const std::vector<Member>& members) {
    const std::size_t first = rules_.size();
    const GangPaths paths(root);
    Known known;
    for (const Member& member : members) {
      if (by_pod_.size() <= member.pod.index()) by_pod_.resize(member.pod.index() + 1);
      Position at{&root, &root};
      AddCopy(state, at, {member.pod}, known);
      paths.Follow(member.group, [&](std::size_t child, std::size_t copy) {
        at.group = &at.group->groups[child];
        at.stem += (at.stem.empty() ? "" : "/") + at.group->name;
        at.key.push_back(child);
        if (const auto& spread = at.group->spread_replicas)
          Add(state, at, DomainRule::Kind::kSpreadReplicas, *spread, {member.pod, copy}, known);
        at.key.push_back(copy);
        AddCopy(state, at, {member.pod}, known);
      });
    }
    for (std::size_t i = first; i < rules_.size(); ++i) DropIfOver(rules_[i], members);
  }

  // Returns the first rule that keeps the pod off the node, or null. See DomainRule::Admits.
  template <class Where>
  [[nodiscard]] const DomainRule* BrokenBy(DraftPodId pod, Slot node, const Where& where) const {
    for (const auto& [rule, copy] : by_pod_[pod]) {
      if (!rules_[rule].Admits({pod, copy}, node, where)) return &rules_[rule];
    }
    return nullptr;
  }

  // Returns the rules of the pod.
  [[nodiscard]] std::vector<const DomainRule*> Of(DraftPodId pod) const {
    std::vector<const DomainRule*> rules;
    for (const auto& [rule, copy] : by_pod_[pod]) rules.push_back(&rules_[rule]);
    return rules;
  }

  // Returns the work of one call of BrokenBy.
  [[nodiscard]] std::size_t WorkOf(DraftPodId pod) const {
    std::size_t work = 1;
    for (const auto& [rule, copy] : by_pod_[pod]) work += rules_[rule].entries.size() / 4;
    return work;
  }

 private:
  // One copy of a group, or with no last copy number in its key, all of them.
  struct Position {
    const Group* root = nullptr;
    const Group* group = nullptr;
    std::string stem;
    std::vector<std::size_t> key;
  };
  using Known =
      std::map<std::tuple<std::vector<std::size_t>, DomainRule::Kind, std::string>, std::size_t>;

  void AddCopy(const State& state, const Position& at, DomainRule::Entry entry, Known& known) {
    const Group& group = *at.group;
    if (!group.required.empty())
      Add(state, at, DomainRule::Kind::kRequired, {group.required}, entry, known);
    if (group.together)
      Add(state, at, DomainRule::Kind::kRequired, {group.together->level}, entry, known);
    if (group.spread_pods)
      Add(state, at, DomainRule::Kind::kSpreadPods, *group.spread_pods, entry, known);
  }

  void Add(const State& state, const Position& at, DomainRule::Kind kind, const Spread& limit,
           DomainRule::Entry entry, Known& known) {
    const auto [rule, is_new] = known.try_emplace({at.key, kind, limit.level}, rules_.size());
    if (is_new)
      rules_.push_back({kind, TopologyLevel::Of(state, *at.root, at.stem, limit.level), limit.max});
    rules_[rule->second].entries.push_back(entry);
    by_pod_[entry.pod].emplace_back(rule->second, entry.copy);
  }

  // In a domain that has too many copies already, what the rule allows depends on the order of the
  // steps. That is left to FindRoom.
  static void DropIfOver(DomainRule& rule, const std::vector<Member>& members) {
    if (rule.kind != DomainRule::Kind::kSpreadReplicas) return;
    std::map<Domain, std::set<std::size_t>> copies;
    auto member = members.begin();
    for (const DomainRule::Entry& entry : rule.entries) {
      while (member->pod != entry.pod) ++member;
      if (member->home.valid()) copies[rule.level.DomainOf(member->home)].insert(entry.copy);
    }
    const auto is_over = [&](const auto& each) { return std::ssize(each.second) > rule.max; };
    if (std::any_of(copies.begin(), copies.end(), is_over)) rule.entries.clear();
  }

  std::vector<DomainRule> rules_;
  IdVector<DraftPodId, absl::InlinedVector<std::pair<std::size_t, std::size_t>, 2>> by_pod_;
};

}  // namespace gangfit::detail
