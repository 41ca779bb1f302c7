// The gangs of a round: what each lacks, and which of them are alike.
#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/hash/hash.h"
#include "gangfit/detail/preempt/victims.h"
#include "gangfit/detail/round/queue_accounts.h"
#include "gangfit/detail/round/victim_ranking.h"
#include "gangfit/detail/solver/problem/minimums.h"
#include "gangfit/detail/solver/problem/problem.h"
#include "gangfit/gang.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// What a gang lacks, given its members.
struct Shortage {
  std::int64_t pods = 0;
  Tally all;
  Tally minimum;  // with the groups that need the fewest pods
  Tally certain;  // the part of it that no other choice of groups avoids
  bool is_met = false;
  bool has_choices = false;
};

inline Shortage ShortageOf(const Problem& problem) {
  Shortage shortage{.pods = problem.LackingPods(), .is_met = problem.units[kRootUnit].met};
  const auto demand_of = [&](const Unit& leaf) -> const Amounts& {
    return problem.shapes[problem.roles[leaf.role].shape].demand;
  };
  for (const Unit& unit : problem.units) {
    if (unit.kind == UnitKind::kLeaf) shortage.all.Add(demand_of(unit), unit.size - unit.members);
  }
  if (shortage.is_met) return shortage;
  const Minimums minimums(problem);
  for (std::vector<std::pair<UnitId, bool>> needed{{kRootUnit, false}}; !needed.empty();) {
    auto [id, is_a_choice] = needed.back();
    needed.pop_back();
    const Unit& unit = problem.units[id];
    if (unit.kind == UnitKind::kLeaf) {
      shortage.minimum.Add(demand_of(unit), minimums.Pods(id));
      if (!is_a_choice) shortage.certain.Add(demand_of(unit), minimums.Pods(id));
    }
    if (unit.kind == UnitKind::kInner && unit.minimum < unit.size)
      shortage.has_choices = is_a_choice = true;
    for (const UnitId child : minimums.NeededChildren(id)) needed.emplace_back(child, is_a_choice);
  }
  return shortage;
}

// Stands for a gang's name in a plan that is made for all of its kind.
inline constexpr std::string_view kAnyName("\0gang\0", 6);

// Gangs that differ in nothing that a search reads. With no members, one's failure is that of all.
struct Kind {
  const GangRequest* first = nullptr;
  std::vector<Gang> variants;  // as it is, and then with each fallback's tolerations
  std::optional<Shortage> whole;
};

class Kinds {
 public:
  // A gang that `is_tied` to others, by a key or a hold, is of a kind of its own.
  Kind& Of(const GangRequest& request, bool is_tied) {
    Gang plain{request.gang.root};
    plain.root.name = kAnyName;
    std::vector<Kind*>& near = by_hash_[Hash(plain.root)];
    for (Kind* kind : near) {
      if (!is_tied && kind->variants[0] == plain && AreAlike(*kind->first, request)) return *kind;
    }
    Kind& kind = kinds_.emplace_back(Kind{&request, {plain}});
    for (const Fallback& fallback : request.gang.away)
      Tolerate(kind.variants.emplace_back(plain).root, fallback.tolerations);
    if (is_tied) return kind;
    // Those that differ only in what the hash leaves out are not worth a long scan.
    if (near.size() == kMostNear) near.erase(near.begin());
    near.push_back(&kind);
    return kind;
  }

 private:
  static constexpr std::size_t kMostNear = 16;

  static std::size_t Hash(const Group& group) {
    const auto own = std::tie(group.name, group.replicas, group.pods, group.required,
                              group.requests, group.node_selector);
    std::size_t hash = absl::Hash<std::remove_const_t<decltype(own)>>()(own);
    for (const Group& child : group.groups) hash = 31 * hash + Hash(child);
    return hash;
  }

  static bool AreAlike(const GangRequest& a, const GangRequest& b) {
    const auto key = [](const GangRequest& each) {
      const PlaceOptions& options = each.options;
      return std::tie(each.gang.preemptible, each.gang.away, options.masks, options.share_policy,
                      options.use_releasing, options.budget, options.cancel);
    };
    return key(a) == key(b) && a.options.deadline.has_value() == b.options.deadline.has_value();
  }

  static void Tolerate(Group& group, const std::vector<Toleration>& more) {
    if (group.groups.empty())
      group.tolerations.insert(group.tolerations.end(), more.begin(), more.end());
    for (Group& child : group.groups) Tolerate(child, more);
  }

  std::deque<Kind> kinds_;
  std::unordered_map<std::size_t, std::vector<Kind*>> by_hash_;
};

using JobId = Id<struct JobTag>;

struct Job {
  const GangRequest* request = nullptr;
  QueueId queue;
  Kind* kind = nullptr;           // null if it lacked no pod
  std::vector<GangPod> reported;  // its members when the round began
  std::int64_t lacked = 0;        // then

  Shortage shortage;
  std::optional<Stage> stage;       // that its pods run at
  std::size_t stack = 0;            // of those
  std::vector<VictimId> placed;     // in this round, and not displaced since
  std::size_t turn = 0;             // when the first of those was
  Plan plan;                        // the last that it got, without its pods
  bool is_plan_stale = false;       // as to its cost and score
  std::vector<std::size_t> losses;  // of the floor, that it answers for
  std::int32_t displacements = 0;
  bool has_doubts = false;  // some search for it ended with no proof
  bool has_lost = false;    // a reported pod, so that it gets no new one

  [[nodiscard]] const Gang& gang() const { return request->gang; }
  [[nodiscard]] bool has_members() const { return !reported.empty() || !placed.empty(); }
};

}  // namespace gangfit::detail
