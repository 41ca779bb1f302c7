// The rules between pods for all of one gang, at one moment.
//
// A scheduler takes one pod at a time, so whether a plan keeps those rules depends on an order. The
// search is therefore given only masks and caps that every valid plan keeps to, which leaves its
// proofs sound. Its plan is then played through, pod by pod.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "gangfit/gang.h"
#include "gangfit/plan.h"
#include "lib/manifests/common/expanded_gang.h"
#include "lib/manifests/turns/occupancy.h"
#include "lib/manifests/turns/pod_filter.h"

namespace gangfit::manifests {

class GangRelations {
 public:
  // It borrows all three, and `root` must not change but for its caps.
  GangRelations(const Group& root, const Workload& workload, Occupancy& occupancy);

  // Returns whether no rule binds any of its pods.
  [[nodiscard]] bool empty() const;
  // Returns a rule that cannot be evaluated for this gang, or the empty string.
  [[nodiscard]] const std::string& open_rule() const { return open_rule_; }

  // Has Restrict allow for moves of the occupants in `may_move`, which it borrows. With
  // `keeps_counts`, affinity and spread constraints still count them where they are now.
  void ExpectMoves(const std::vector<bool>& may_move, bool keeps_counts) {
    may_move_ = &may_move;
    keeps_counts_ = keeps_counts;
  }

  // Adds the masks and caps to a request whose gang is the root's.
  void Restrict(GangRequest& request) const;
  // Returns the masks for `pods` more pods of one leaf copy, with no others of the gang.
  [[nodiscard]] std::vector<NodeMask> MasksOfNext(const std::string& path, std::int64_t pods) const;

  // Returns the running pods that its affinity needs, and that it therefore must not evict.
  [[nodiscard]] std::vector<const Pod*> Attractors() const;
  // Returns whether evicting a pod could ease one of its spread constraints.
  [[nodiscard]] bool SpreadsCountVictims(std::int32_t priority) const;
  // Returns whether placing its pods one at a time, each wherever it may go, gets the most of them.
  [[nodiscard]] bool IsGreedyExact() const;

  // Takes the plan's victims out of the occupancy, and adds its pods in an order that keeps the
  // rules. If there is none it changes nothing, and returns the rule in the way.
  std::string Enter(const Plan& plan);
  // As Enter, but it always changes nothing.
  std::string Objection(const Plan& plan);
  // Puts the plan's victims back, and takes out the pods since the occupancy's `mark`.
  void Undo(const Plan& plan, std::size_t mark);

 private:
  struct Copy {
    std::vector<Tally*> bans;
    PodFilter filter;
  };

  // The pods that may join those of a mask, by leaf copy.
  using Company = std::map<std::size_t, std::int64_t>;

  // Returns the tallies of the gang's own rules, and the bans on it that read namespaces.
  [[nodiscard]] std::set<const Tally*> TalliesToCheck() const;
  void FindOpenRule();
  [[nodiscard]] bool MayMove(OccupantId id) const {
    return may_move_ != nullptr && id < may_move_->size() && (*may_move_)[id];
  }
  // Returns whether the tally's counts can be taken to hold until the gang is placed.
  [[nodiscard]] bool IsSettled(const Tally& tally) const;
  [[nodiscard]] std::int64_t CountedBy(const Tally& tally, const Company& company) const;
  [[nodiscard]] std::vector<NodeMask> MasksOf(const std::vector<std::size_t>& copies,
                                              const Company& company) const;
  [[nodiscard]] NodeMask Avoiding(const PodFilter::Term& term) const;
  [[nodiscard]] bool MayFollowItsOwn(const PodFilter& filter, const Company& company) const;
  template <class Test>
  [[nodiscard]] NodeMask Allowing(std::string rule, const Test& is_allowed) const;
  void SetVictimsPresent(const Plan& plan, bool are_present);

  const Workload* workload_;
  Occupancy* occupancy_;
  ExpandedGang gang_;
  std::vector<Copy> copies_;                      // beside the gang's leaves
  std::map<std::string, std::size_t> positions_;  // of those, by their paths with no "[0]"
  Company lacking_;
  std::string open_rule_;
  const std::vector<bool>* may_move_ = nullptr;
  bool keeps_counts_ = true;
};

}  // namespace gangfit::manifests
