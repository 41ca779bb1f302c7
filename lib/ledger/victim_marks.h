// The victims of committed plans. Each counts as releasing from its commit on, although the host
// may still report it as running until the eviction takes effect.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "gangfit/detail/state/convert.h"
#include "gangfit/detail/state/records.h"
#include "gangfit/ledger.h"

namespace gangfit::detail {

// The marks by pod and by owner. A mark's owner is the reservation whose end lifts it. It has none
// once a pod of that has been reported.
class VictimMarks {
 public:
  struct Mark {
    PodPtr running;                 // the pod as it was last sent
    std::set<std::string> budgets;  // those that it has been taken off
    ReservationId owner{};
  };

  [[nodiscard]] const std::map<std::string, Mark, std::less<>>& all() const { return marks_; }

  void Add(const std::string& pod, Mark mark, ReservationId owner) {
    marks_[pod] = std::move(mark);
    SetOwner(pod, owner);
  }
  void Remove(const std::string& pod) { marks_.erase(pod); }

  // REQUIRES: the pod is marked.
  void SetOwner(const std::string& pod, ReservationId owner) {
    marks_.at(pod).owner = owner;
    if (owner != ReservationId{}) by_owner_[owner].push_back(pod);
  }

  // Leaves the owner's marks with none, and returns their pods.
  std::vector<std::string> Disown(ReservationId owner) {
    auto entry = by_owner_.extract(owner);
    std::vector<std::string> pods = entry ? std::move(entry.mapped()) : std::vector<std::string>();
    std::erase_if(pods, [&](const std::string& pod) {
      const auto mark = marks_.find(pod);
      return mark == marks_.end() || mark->second.owner != owner;
    });
    for (const std::string& pod : pods) marks_.at(pod).owner = {};
    return pods;
  }

  // Makes a change to a marked pod show it as releasing. The mark ends when the host itself says
  // that the pod is leaving or gone, or when another pod has its name.
  void ApplyTo(Change& change) {
    if (const auto* removal = std::get_if<PodRemoval>(&change)) Remove(removal->name);
    const PodPtr* const pod = std::get_if<PodPtr>(&change);
    if (pod == nullptr) return;
    const auto mark = marks_.find((*pod)->name);
    if (mark == marks_.end()) return;
    if ((*pod)->state != PodState::kRunning || !IsSamePod(*mark->second.running, **pod)) {
      marks_.erase(mark);
      return;
    }
    mark->second.running = *pod;
    const std::shared_ptr<PodRecord> leaving = CopyOf(**pod);
    leaving->state = PodState::kReleasing;
    change = PodPtr(leaving);
  }

  // Notes that a budget is replaced or removed, so that it is owed nothing any more.
  void Forget(const DisruptionBudget& budget) {
    for (const std::string& pod : budget.pods) {
      if (const auto mark = marks_.find(pod); mark != marks_.end())
        mark->second.budgets.erase(budget.name);
    }
  }

  // Takes the marked pods off a budget that the host has sent, as it cannot have counted them yet.
  BudgetPtr TakeOff(const DisruptionBudget& sent) {
    DisruptionBudget budget = sent;
    for (const std::string& pod : budget.pods) {
      const auto mark = budget.allowed > 0 ? marks_.find(pod) : marks_.end();
      if (mark != marks_.end() && mark->second.budgets.insert(budget.name).second) --budget.allowed;
    }
    return ToRecord(std::move(budget));
  }

 private:
  // A start of 0 is one that the host did not know.
  static bool IsSamePod(const PodRecord& known, const PodRecord& sent) {
    const std::int64_t was = known.reserved ? 0 : known.Booked().started;
    const std::int64_t is = sent.Booked().started;
    return sent.node == known.node && (was == is || was == 0 || is == 0);
  }

  std::map<std::string, Mark, std::less<>> marks_;
  std::map<ReservationId, std::vector<std::string>> by_owner_;  // with pods whose marks have ended
};

}  // namespace gangfit::detail
