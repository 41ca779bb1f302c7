// The movable gangs of an input as Session::PlanMoves takes them, and what is learnt of them from
// plans that break a rule.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "gangfit/changes.h"
#include "gangfit/gang.h"
#include "lib/manifests/common/movable_gang.h"
#include "lib/manifests/turns/turn_state.h"

namespace gangfit::manifests {

// How much a search is told. Only the first leaves it every valid plan, and so gives proofs.
enum class Caution : std::uint8_t {
  kSound,    // just the rules that hold wherever the other pods go
  kCareful,  // also those that stand in for affinity, and no pod with an open rule moves
  kStrict,   // also affinity and spread constraints, as they are before any step
};

// What Session::PlanMoves is given, and the changes that its session needs first.
struct MoveProblem {
  std::vector<GangRequest> gangs;
  Changes changes;
};

// The gangs for one goal. It borrows the state.
class MovableGangs {
 public:
  // The running pods of the gang `fit` stay, as do those of gangs that earlier turns have changed.
  MovableGangs(TurnState& state, const std::string& fit);

  [[nodiscard]] bool empty() const { return entries_.empty(); }
  // Returns why even Caution::kSound may lose a valid plan, or the empty string.
  [[nodiscard]] const std::string& gap_in_proof() const { return gap_in_proof_; }
  // By OccupantId. It is empty if the state has no occupancy.
  [[nodiscard]] const std::vector<bool>& may_move() const { return may_move_; }
  [[nodiscard]] std::int32_t top_priority() const { return top_priority_; }

  // Returns the gangs, and the changes that make their pods their members.
  MoveProblem Problem(Caution caution);
  // The same with Caution::kSound, but as if every pod that stays for a reason of its own could
  // move.
  MoveProblem ProblemWithThoseThatStay();

  // These take a pod's position. The first returns null if it is in no movable gang.
  [[nodiscard]] const MovableGang* MovableOf(std::size_t pod) const;
  [[nodiscard]] const std::string& PathOf(std::size_t pod) const {
    return members_.at(pod).place->path;
  }
  // Returns the pod's rule that is not evaluated, or the empty string.
  [[nodiscard]] const std::string& OpenRuleOf(std::size_t pod) const;
  // Binds the pod by the mask from now on, or keeps it in place if that has been tried often
  // enough.
  void Deny(std::size_t pod, NodeMask mask);

 private:
  struct Entry {
    const MovableGang* movable = nullptr;
    std::vector<NodeMask> denials;
    std::string open_rule;  // between its pods and others
  };

  struct Membership {
    std::size_t entry = 0;
    const MovableGang::Place* place = nullptr;
    int denials = 0;
  };

  void Enlist(const MovableGang& movable);
  GangRequest RequestOf(Entry& entry, Caution caution);
  void AddRelations(Entry& entry, Caution caution, GangRequest& request);
  void AddOtherPods(Changes& changes) const;

  TurnState* state_;
  const std::vector<Pod>* pods_;
  const Surroundings* around_;
  std::vector<Entry> entries_;
  std::map<std::size_t, Membership> members_;  // by the pods' positions
  std::vector<bool> may_move_;
  std::int32_t top_priority_ = INT32_MIN;
  std::string gap_in_proof_;
};

}  // namespace gangfit::manifests
