// What one session has done to its replica, and how to undo it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "gangfit/changes.h"
#include "gangfit/detail/state/gang_pod.h"
#include "gangfit/detail/state/state.h"
#include "gangfit/gang.h"
#include "gangfit/plan.h"
#include "gangfit/session.h"

namespace gangfit::detail {

// The pods of one applied plan. They have no names or records, so a pod costs a few words.
struct AppliedPlan {
  struct Leaf {
    std::string path;
    std::size_t demand = 0;  // an index into `demands`
  };
  struct Pod {
    std::uint32_t leaf = 0;  // an index into `leaves`
    std::int32_t index = 0;
    Slot node;
  };

  [[nodiscard]] const Amounts& DemandOf(const Pod& pod) const {
    return demands[leaves[pod.leaf].demand];
  }

  [[nodiscard]] absl::Span<const DeviceUse> DevicesOf(const Pod& pod) const {
    const auto at = static_cast<std::size_t>(&pod - pods.data());
    return at < devices.size() ? absl::MakeConstSpan(devices[at]) : absl::Span<const DeviceUse>();
  }

  [[nodiscard]] absl::Span<const Share> SharesOf(const Pod& pod) const {
    const std::size_t at = leaves[pod.leaf].demand;
    return at < shares.size() ? absl::MakeConstSpan(shares[at]) : absl::Span<const Share>();
  }

  std::vector<Amounts> demands;
  std::vector<std::vector<Share>> shares;  // beside `demands`, up to the last that has any
  std::vector<Leaf> leaves;
  std::vector<Pod> pods;
  std::vector<std::vector<DeviceUse>> devices;  // by pod, up to the last that has any
};

// Makes a session's changes to a state in place, and logs how to undo them. The state must outlive
// it. Its destructor undoes nothing: UndoAll does.
class Overlay {
 public:
  using Plans = std::vector<std::shared_ptr<const AppliedPlan>>;

  // `session` is a number that keeps its checkpoints apart from those of other sessions.
  Overlay(State& state, std::uint32_t session);
  Overlay(const Overlay&) = delete;
  Overlay& operator=(const Overlay&) = delete;
  Overlay(Overlay&&) = delete;
  Overlay& operator=(Overlay&&) = delete;
  ~Overlay();

  // Returns the plans that are applied, by gang.
  [[nodiscard]] const std::map<std::string, Plans, std::less<>>& applied() const {
    return applied_;
  }

  // Returns the gang's reported and applied pods.
  [[nodiscard]] std::vector<GangPod> PodsOf(const std::string& gang) const;

  // Gives the likely node of each pod of the next plan to be applied, which spares looking them up.
  void ExpectNodes(std::vector<Slot> nodes) { expected_ = std::move(nodes); }

  // Removes the plan's victims, takes them off their budgets and takes the room of its pods, or
  // returns an error and changes nothing.
  // REQUIRES: the gang is valid.
  absl::Status Apply(const Gang& gang, const Plan& plan);
  // Gives back the room of the gang's applied plans.
  void Release(std::string_view gang);
  // Makes the changes to pods, gangs, holds and budgets.
  // REQUIRES: they are valid.
  void Update(const Changes& changes);

  // Returns the result of `work`, run while the plan's victims are gone.
  // REQUIRES: they are running.
  template <class Work>
  absl::Status WithoutVictims(const Plan& plan, const Work& work) {
    const std::size_t steps = RemoveVictims(plan);
    absl::Status status = work();
    UndoTo(steps);
    return status;
  }

  // Returns the result of `work`, run while the plan is applied. Returns an empty result if it
  // cannot be applied.
  template <class Work>
  auto WithApplied(const Gang& gang, const Plan& plan, const Work& work) {
    Checkpoint();
    auto result = Apply(gang, plan).ok() ? work() : decltype(work())();
    UndoTo(checkpoints_.back().second);
    checkpoints_.pop_back();
    return result;
  }

  // These work as those of Session do.
  CheckpointId Checkpoint();
  absl::Status Rollback(CheckpointId checkpoint);

  // Leaves the state as the session found it.
  void UndoAll();

  // Runs State::CheckInvariants with the pods of the applied plans accounted for, and checks the
  // checkpoints. Does nothing without GANGFIT_CHECKS.
  void CheckInvariants() const;

 private:
  struct Applied {
    std::string gang;
  };
  struct Released {
    std::string gang;
    Plans plans;
  };
  // One entry of the undo log. A Change puts a pod, a gang, a hold or a budget back as it was.
  using Step = std::variant<Change, Applied, Released>;

  // Fills `applied` with the plan's groups and nodes as indexes.
  absl::Status Resolve(const Gang& gang, const Plan& plan, AppliedPlan& applied) const;
  // Returns an error if the plan places a member that the gang has already.
  [[nodiscard]] absl::Status RefuseExistingMembers(const Gang& gang, const Plan& plan) const;
  // Takes the room of all the pods and returns null, or takes none and returns a pod that does not
  // fit.
  const AppliedPlan::Pod* TakeIfFree(const AppliedPlan& plan);
  // Gives back the room and the devices of the first `pods` pods.
  void Give(const AppliedPlan& plan, std::size_t pods);
  // Takes the devices of the first `pods` pods, or with a step of -1 gives them back.
  void UseDevices(const AppliedPlan& plan, std::size_t pods, std::int32_t step);
  // Returns whether the devices that a pod has just taken exist, may be named, and are not
  // overfull.
  [[nodiscard]] bool FitsItsDevices(const AppliedPlan& plan, const AppliedPlan::Pod& pod) const;
  // Each of these logs how to undo the change, and makes it.
  void ChangePod(const std::string& name, const Change& change);
  void ChangeGang(const std::string& name, const Change& change);
  void ChangeHold(const std::string& gang, const Change& change);
  void ChangeBudget(const std::string& name, const Change& change);
  // Removes the plan's victims, and returns the size that the log had before.
  std::size_t RemoveVictims(const Plan& plan);
  // Undoes steps until the log has this size.
  void UndoTo(std::size_t steps);

  State* state_;
  std::vector<Slot> expected_;
  std::map<std::string, Plans, std::less<>> applied_;  // by gang
  // Apply and Release are logged only after a checkpoint; UndoAll needs just `applied_`.
  std::vector<Step> log_;
  std::vector<std::pair<CheckpointId, std::size_t>> checkpoints_;  // and the log's size then
  std::uint64_t next_checkpoint_;
};

#ifndef GANGFIT_CHECKS
inline void Overlay::CheckInvariants() const {}
#endif

}  // namespace gangfit::detail
