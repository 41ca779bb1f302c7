// The life of device ids, from a reservation until the backend frees them.
#include "gangfit/ledger.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "gangfit/cluster.h"
#include "tests/core/provided_cluster.h"
#include "tests/support/builders.h"
#include "tests/support/catch.h"

namespace gangfit::test {
namespace {

constexpr auto kOutOfTurn = absl::StatusCode::kFailedPrecondition;
constexpr auto kAborted = absl::StatusCode::kAborted;

// Node "a" has four devices in two local domains. Its facts outlast every deadline.
struct Restarted : ProvidedCluster {
  ReservationId reservation{};

  Restarted() {
    Configure({.max_age = absl::Hours(10)});
    SetNode("a", 4);
    Must(Publish("a", Pairs(1)));
  }

  [[nodiscard]] DeviceInventory Pairs(std::uint64_t generation) const {
    return Facts(generation, {{"left", {"GPU-0", "GPU-1"}}, {"right", {"GPU-2", "GPU-3"}}});
  }

  [[nodiscard]] std::optional<Allocation> Unsettled(const std::string& pod) const {
    for (const Allocation& entry : Must(cluster.Devices()).unsettled) {
      if (entry.pod == pod) return entry;
    }
    return std::nullopt;
  }

  // The ledger in short, as in "1 allocated, p Held".
  [[nodiscard]] std::string Entries() const {
    const DeviceStatus status = Must(cluster.Devices());
    std::string text = status.allocated > 0 ? std::to_string(status.allocated) + " allocated" : "";
    for (const Allocation& entry : status.unsettled) {
      text += (text.empty() ? "" : ", ") + entry.pod + " " + std::string(Name(entry.state));
    }
    return text;
  }

  absl::Status Step(LedgerStep step, const Names& pods = {}) {
    return cluster.Advance(reservation, step, pods);
  }

  void Report(const std::string& pod, PodState state = PodState::kRunning) {
    Must(cluster.Update({.pods = {GpuPod(pod, "a", 2, state)}}));
  }

  void Remove(const std::string& pod) { Must(cluster.Update({.removed_pods = {pod}})); }
};

struct Enforced : Restarted {
  Enforced() { Enforce(); }

  void Hold(const Names& pods) {
    const Gang gang = Connected(std::ssize(pods), 2);
    reservation = Must(cluster.Reserve(gang, PlanFor(gang), pods));
  }

  // Takes the pod "p", with the left devices, to that state.
  void Reach(AllocationState state) {
    Hold({"p"});
    REQUIRE(Unsettled("p")->devices == Left());
    if (state == AllocationState::kHeld) return;
    Must(Step(LedgerStep::kCommit));
    if (state == AllocationState::kBinding) return;
    if (state == AllocationState::kUnreconciled) return Must(Step(LedgerStep::kDoubt));
    Report("p");
    Must(Step(LedgerStep::kConfirm));
    if (state == AllocationState::kReleasing) Remove("p");
  }

  static std::vector<DeviceUse> Left() { return {{"GPU-0"}, {"GPU-1"}}; }
  static Names Right() { return {"GPU-2", "GPU-3"}; }
};

AllocationState EachState() {
  return GENERATE(AllocationState::kHeld, AllocationState::kBinding, AllocationState::kAllocated,
                  AllocationState::kReleasing, AllocationState::kUnreconciled);
}

TEST_CASE_METHOD(Enforced, "Ids pass through the ledger, and repeating a step is no error") {
  const auto twice = [&](LedgerStep step) {
    Must(Step(step));
    Must(Step(step));
    return Entries();
  };
  Hold({"p"});
  CHECK(Unsettled("p") == Allocation{"p", "a", Left(), AllocationState::kHeld, reservation});
  CHECK(twice(LedgerStep::kCommit) == "p Binding");
  Report("p");
  CHECK(Entries() == "p Binding");
  CHECK(twice(LedgerStep::kConfirm) == "1 allocated");
  CHECK(Dumped().running.at(0).devices == Left());
  CHECK(twice(LedgerStep::kRelease) == "p Releasing");
  Remove("p");
  CHECK(twice(LedgerStep::kFreed).empty());
  CHECK(FreeIds().size() == 4);
}

TEST_CASE_METHOD(Enforced, "In every state the ids go to no other pod, and count once") {
  const Gang rival = Connected(1, 2, "rival");
  const Plan earlier = PlanFor(rival);
  Reach(EachState());
  CHECK(FreeIds() == Right());
  CheckFailed(cluster.Reserve(rival, earlier, {"q"}).status(), kAborted);
  CheckFailed(cluster.Reserve(rival, PlanFor(rival), {"p"}).status(), kAborted, R"("p")");
  Must(cluster.Reserve(rival, PlanFor(rival), {"q"}));
  CHECK(FreeIds().empty());
}

TEST_CASE_METHOD(Enforced, "A plan is reserved whole or not at all") {
  const Gang both = Connected(2, 2, "both");
  const Plan plan = PlanFor(both);
  Hold({"p"});
  CheckFailed(cluster.Reserve(both, plan, {"q", "r"}).status(), kAborted);
  CHECK(Entries() == "p Held");
  CHECK(FreeIds() == Right());
  Must(Step(LedgerStep::kRelease));
  CHECK(Must(cluster.Reserve(both, plan, {"q", "r"})) != reservation);
  CHECK(Entries() == "q Held, r Held");
}

TEST_CASE_METHOD(Enforced,
                 "An old plan is reserved, or a hold committed, only if it still passes") {
  const Gang gang = Connected(1, 2);
  const Plan plan = PlanFor(gang);
  const bool held = GENERATE(false, true);
  CAPTURE(held);
  if (held) Hold({"p"});
  DeviceInventory facts = Pairs(2);
  bool passes = false;
  SECTION("another device failed") {
    facts.devices[3].healthy = false;
    passes = true;
  }
  SECTION("its device failed") { facts.devices[0].healthy = false; }
  SECTION("its device is gone") { facts.devices[0].id = "GPU-new"; }
  SECTION("its devices are no longer connected") { facts.devices[0].domain = "right"; }
  SECTION("the node was replaced by one with other devices") {
    SetNode("a", 4, "second");
    facts = Facts(1, {{"left", {"GPU-8", "GPU-9"}}});
  }
  Must(Publish("a", facts));
  const absl::Status status =
      held ? Step(LedgerStep::kCommit) : cluster.Reserve(gang, plan, {"p"}).status();
  CHECK(status.code() == (passes ? absl::StatusCode::kOk : kAborted));
}

TEST_CASE_METHOD(Enforced, "An old plan is not reserved on facts that are no longer trusted") {
  const Gang gang = Connected(1, 2);
  const Plan plan = PlanFor(gang);
  SECTION("stale") { Wait(absl::Hours(11)); }
  SECTION("more than are allocatable") { SetNode("a", 3); }
  SECTION("pending") { SetNode("a", 4, "second"); }
  CheckFailed(cluster.Reserve(gang, plan, {"p"}).status(), kAborted);
}

TEST_CASE_METHOD(Enforced, "A reservation lasts until it is given up") {
  Hold({"p", "q"});
  Wait(absl::Hours(9));
  CHECK(Entries() == "p Held, q Held");
  SECTION("released") { Must(Step(LedgerStep::kRelease)); }
  SECTION("removed by name") { Must(cluster.Update({.removed_pods = {"p", "q"}})); }
  CHECK(Entries().empty());
  CHECK(FreeIds().size() == 4);
  CheckFailed(Step(LedgerStep::kCommit), kAborted);
  CheckFailed(Step(LedgerStep::kCommit, {"p"}), kAborted);
}

TEST_CASE_METHOD(Enforced, "A lost pod's name is free again, and its ids are not") {
  Hold({"p"});
  Must(Step(LedgerStep::kCommit));
  Report("p");
  Must(Step(LedgerStep::kConfirm));
  SetNode("b", 2);
  Must(cluster.Update({.removed_nodes = {"a"}}));
  const Gang gang = Plain(1, 2);
  const ReservationId second = Must(cluster.Reserve(gang, PlanFor(gang), {"p"}));
  const std::string retired = "p#" + std::to_string(static_cast<std::uint64_t>(reservation));
  CHECK(Entries() == "p Held, " + retired + " Releasing");
  Report("p");  // a late word on the lost one
  CHECK(FreeGpus(cluster) == 0);
  Must(Step(LedgerStep::kFreed, {"p"}));
  CHECK(Entries() == "p Held");
  Must(cluster.Advance(second, LedgerStep::kCommit));
}

TEST_CASE_METHOD(Enforced, "A pod waits for its victim's ids until they are freed") {
  Hold({"p", "q"});
  Must(Step(LedgerStep::kCommit));
  Report("p");
  Report("q");
  Must(Step(LedgerStep::kConfirm));
  Gang urgent = Plain(1, 2, "urgent");
  urgent.priority = 1;
  urgent.preempt = true;
  const Commitment commitment = Must(cluster.Commit(urgent, PlanFor(urgent), {"u"}));
  const Names victim = {commitment.evictions.at(0).pod};
  CHECK(commitment.pods.at(0).waits_for == victim);
  Must(cluster.Update({.removed_pods = victim}));
  CHECK(Must(cluster.Stats()).reservations.at(0).pods.at(0).waits_for == victim);
  CheckFailed(cluster.Advance(commitment.reservation, LedgerStep::kCommit), kAborted);
  Must(Step(LedgerStep::kFreed, victim));
  CHECK(Must(cluster.Stats()).reservations.at(0).pods.at(0).waits_for.empty());
  Must(cluster.Advance(commitment.reservation, LedgerStep::kCommit));
}

TEST_CASE_METHOD(Enforced, "An entry whose pod runs with its ids ends by itself") {
  Hold({"p"});
  Pod pod = GpuPod("p", "a", 2);
  pod.devices = Unsettled("p").value_or(Allocation()).devices;
  Must(cluster.Update({.pods = {pod}}));
  Wait(absl::Minutes(3));
  CHECK(Entries().empty());
  CHECK(FreeIds().size() == 2);
}

TEST_CASE_METHOD(Enforced, "A commit takes all the pods that it names, or none") {
  Hold({"p", "q"});
  Must(Step(LedgerStep::kRelease, {"q"}));
  CheckFailed(Step(LedgerStep::kCommit, {"p", "q"}), kAborted);
  CHECK(Entries() == "p Held");
}

TEST_CASE_METHOD(Enforced, "Pods are confirmed and given up one by one") {
  Hold({"p", "q"});
  Must(Step(LedgerStep::kCommit));
  Report("p");
  Must(Step(LedgerStep::kConfirm, {"p"}));
  Must(Step(LedgerStep::kRelease, {"q"}));
  CHECK(Entries() == "1 allocated, q Releasing");
  CHECK(FreeIds().empty());
  Must(Step(LedgerStep::kFreed, {"q"}));
  CHECK(FreeIds() == Right());
}

TEST_CASE_METHOD(Enforced, "A missed deadline puts ids in doubt, and never frees them") {
  const AllocationState state = GENERATE(AllocationState::kBinding, AllocationState::kReleasing);
  Reach(state);
  Wait(absl::Seconds(119));
  CHECK(Unsettled("p")->state == state);
  Wait(absl::Seconds(2));
  CHECK(Entries() == "p Unreconciled");
  Wait(absl::Hours(5));
  CHECK(FreeIds() == Right());
}

TEST_CASE_METHOD(Enforced, "Allocated ids have no deadline, and are releasing once the pod ends") {
  Reach(AllocationState::kAllocated);
  Wait(absl::Hours(5));
  CHECK(Entries() == "1 allocated");
  SECTION("removed") { Remove("p"); }
  SECTION("done") { Report("p", PodState::kDone); }
  CHECK(Entries() == "p Releasing");
  CHECK(FreeIds() == Right());
  Must(Step(LedgerStep::kFreed));
  CHECK(FreeIds().size() == 4);
}

TEST_CASE_METHOD(Enforced, "A step out of turn changes nothing") {
  const AllocationState state = EachState();
  Reach(state);
  const std::string before = Entries();
  CAPTURE(before);
  if (state != AllocationState::kReleasing) CheckFailed(Step(LedgerStep::kFreed), kOutOfTurn);
  if (state != AllocationState::kBinding && state != AllocationState::kAllocated) {
    CheckFailed(Step(LedgerStep::kConfirm), kOutOfTurn);
  }
  CHECK(Entries() == before);
}

TEST_CASE_METHOD(Enforced, "A late step does not touch a later pod of the same name") {
  Reach(AllocationState::kReleasing);
  const ReservationId earlier = reservation;
  Must(Step(LedgerStep::kFreed));
  Reach(EachState());
  const std::string before = Entries();
  for (const LedgerStep step : {LedgerStep::kCommit, LedgerStep::kConfirm, LedgerStep::kRelease,
                                LedgerStep::kFreed, LedgerStep::kDoubt}) {
    cluster.Advance(earlier, step, {"p"}).IgnoreError();
    CHECK(Entries() == before);
  }
}

TEST_CASE_METHOD(Enforced, "Only the backend's word settles a doubt") {
  Reach(AllocationState::kUnreconciled);
  Step(LedgerStep::kRelease).IgnoreError();
  Remove("p");
  Enforce();
  REQUIRE(Entries() == "p Unreconciled");
  SECTION("the pod has no devices") {
    Enforce({{"p", "a"}});
    CHECK(Entries().empty());
    CHECK(FreeIds().size() == 4);
  }
  SECTION("it runs with them") {
    Report("p");
    Enforce({{"p", "a", Left()}});
    CHECK(Entries() == "1 allocated");
    CHECK(FreeIds() == Right());
  }
  SECTION("it runs with others") {
    Report("p");
    Enforce({{"p", "a", {{"GPU-2"}, {"GPU-3"}}}});
    CHECK(FreeIds() == Names{"GPU-0", "GPU-1"});
  }
  SECTION("it has them, but does not run") {
    Enforce({{"p", "a", Left()}});
    CHECK(Entries() == "p Releasing");
  }
  SECTION("the backend cannot tell") {
    Enforce({{"p", "a", Left(), AllocationState::kUnreconciled}});
    CHECK(Entries() == "p Unreconciled");
  }
}

TEST_CASE_METHOD(Enforced, "An observation, which may be old, leaves other states alone") {
  Reach(GENERATE(AllocationState::kHeld, AllocationState::kBinding, AllocationState::kAllocated,
                 AllocationState::kReleasing));
  const std::string before = Entries();
  Enforce({{"p", "a"}});
  CHECK(Entries() == before);
  CHECK(FreeIds() == Right());
}

TEST_CASE_METHOD(Restarted, "After a restart hard rules wait for the backend's recovery") {
  Report("p");
  CHECK(Answer(Connected(1, 1)) != "placed");
  Enforce({{"p", "a", {{"GPU-0"}, {"GPU-2"}}},
           {"q", "a", {{"GPU-1"}}, AllocationState::kUnreconciled}});
  CHECK(Entries() == "1 allocated, q Unreconciled");
  CHECK(FreeIds() == Names{"GPU-3"});

  Remove("p");
  Must(cluster.Advance(Unsettled("p")->reservation, LedgerStep::kFreed, {"p"}));
  Enforce({{"q", "a"}});
  CHECK(FreeIds().size() == 4);
}

TEST_CASE_METHOD(Restarted, "Recovery may come before a node and its facts") {
  Enforce({{"p", "b", {{"GPU-8"}}}});
  Must(cluster.Update({.removed_nodes = {"a"}}));
  SetNode("b", 2);
  Must(Publish("b", Facts(1, {{"left", {"GPU-8", "GPU-9"}}})));
  CHECK(FreeIds() == Names{"GPU-9"});
}

TEST_CASE_METHOD(Restarted, "A recovered id is not given out by the node that lists it now") {
  Enforce({{"p", "gone", {{"GPU-0"}}}});
  CHECK(FreeIds() == Names{"GPU-1", "GPU-2", "GPU-3"});
  Must(cluster.Advance(Unsettled("p")->reservation, LedgerStep::kFreed, {"p"}));
  CHECK(FreeIds().size() == 4);
}

TEST_CASE_METHOD(Restarted, "A malformed recovery changes nothing") {
  constexpr auto kInvalid = absl::StatusCode::kInvalidArgument;
  const Allocation good{"p", "a", {{"GPU-0"}}};
  CheckFailed(cluster.Reconcile("nobody", {good}), kInvalid, "nobody");
  CheckFailed(cluster.Reconcile(kVendor, {good, {"q", "a", {{"GPU-1"}}, AllocationState::kHeld}}),
              kInvalid, R"("q")");
  CHECK(Entries().empty());
  CHECK_FALSE(Provider().enforced);
}

TEST_CASE_METHOD(Enforced, "Ids stay taken when their node is replaced") {
  const Gang rival = Connected(1, 2, "rival");
  const Plan earlier = PlanFor(rival);
  Reach(EachState());
  if (GENERATE(false, true)) Must(cluster.Update({.removed_nodes = {"a"}}));
  SetNode("a", 4, "second");
  Must(Publish("a", Pairs(1)));
  CHECK(FreeIds() == Right());
  CheckFailed(cluster.Reserve(rival, earlier, {"q"}).status(), kAborted);
}

TEST_CASE_METHOD(Enforced, "An id stays its node's while it is in use there") {
  Reach(AllocationState::kReleasing);
  SetNode("b", 1);
  SECTION("no longer listed") { Must(Publish("a", Facts(2, {}))); }
  SECTION("cleared") { Must(Publish("a", std::nullopt)); }
  SECTION("the node is replaced") { SetNode("a", 4, "second"); }
  SECTION("the node is gone") { Must(cluster.Update({.removed_nodes = {"a"}})); }
  const DeviceInventory moved = Facts(1, {{"left", {"GPU-0"}}});
  CheckFailed(Publish("b", moved), absl::StatusCode::kFailedPrecondition, R"("a")");
  Must(Step(LedgerStep::kFreed));
  Must(Publish("b", moved));
  CHECK(FreeIds() == Names{"GPU-0"});
}

TEST_CASE_METHOD(Enforced, "A reported pod's own ids do not free those in the ledger") {
  Reach(AllocationState::kAllocated);
  Pod edited = GpuPod("p", "a", 2);
  edited.devices = {{"GPU-2"}, {"GPU-3"}};
  Must(cluster.Update({.pods = {edited}}));
  const Names free = FreeIds();
  CHECK(std::count(free.begin(), free.end(), "GPU-0") == 0);
}

TEST_CASE_METHOD(Restarted, "A pod with no ids is only held") {
  const Gang gang = Plain(1, 2);
  reservation = Must(cluster.Reserve(gang, PlanFor(gang), {"p"}));
  Must(Step(LedgerStep::kCommit));
  Wait(absl::Hours(9));
  CHECK(FreeGpus(cluster) == 2);
  std::int64_t free = 4;
  SECTION("reported") {
    Report("p");
    free = 2;
  }
  SECTION("released") { Must(Step(LedgerStep::kRelease)); }
  CHECK(Entries().empty());
  Must(Step(LedgerStep::kConfirm, {"p"}));
  CHECK(FreeGpus(cluster) == free);
}

TEST_CASE_METHOD(Enforced, "A commit needs ids that are still sure to be the pod's alone") {
  Hold({"p"});
  SECTION("another pod names one") {
    Pod rival = GpuPod("rival", "a", 1);
    rival.devices = {{"GPU-0"}};
    Must(cluster.Update({.pods = {rival}}));
  }
  SECTION("another pod has unknown ones") { Report("stranger"); }
  SECTION("the facts are stale") {
    DeviceInventory facts = Pairs(1);
    facts.fresh_until = now;
    Must(Publish("a", facts));
  }
  CheckFailed(Step(LedgerStep::kCommit), kAborted, "no longer usable");
}

TEST_CASE_METHOD(Enforced, "What is left of a gang is committed only by name") {
  Hold({"p", "q"});
  Remove("p");
  CheckFailed(Step(LedgerStep::kCommit), kAborted, "lost a pod");
  Must(Step(LedgerStep::kCommit, {"q"}));
}

TEST_CASE_METHOD(Enforced, "A pod placed by count cannot get ids that are not freed yet") {
  Reach(AllocationState::kAllocated);
  Remove("p");
  DeviceInventory facts = Pairs(1);
  facts.fresh_until = now;
  Must(Publish("a", facts));
  CHECK(Answer(Plain(1, 2)) == "placed");
  CHECK(Answer(Plain(1, 3)) == "InsufficientCapacity");
}

TEST_CASE_METHOD(Restarted, "Recovered ids take the place of a reservation that has none") {
  const Gang gang = Plain(1, 2);
  reservation = Must(cluster.Reserve(gang, PlanFor(gang), {"p"}));
  Enforce({{"p", "a", {{"GPU-0"}, {"GPU-1"}}, AllocationState::kUnreconciled}});
  CHECK(FreeIds() == Names{"GPU-2", "GPU-3"});
  CheckFailed(Step(LedgerStep::kCommit), kAborted);
}

TEST_CASE_METHOD(ProvidedCluster, "Each backend speaks only for its own provider's ids") {
  Configure({.providers = {{"network", {"nic"}}}});
  Must(cluster.Update({.nodes = {{.name = "a", .allocatable = {{"gpu", 1}, {"nic", 1}}}}}));
  Must(cluster.Publish({kVendor, "a", "", "", Facts(1, {{"d", {"GPU-0"}}})}));
  Must(cluster.Publish({"network", "a", "", "",
                        DeviceInventory{.observed_at = now, .devices = {{"NIC-0", "nic"}}}}));
  Enforce({{"p", "a", {{"GPU-0"}}, AllocationState::kUnreconciled}});
  Must(cluster.Reconcile("network", {{"p", "a", {{"NIC-0"}}, AllocationState::kUnreconciled}}));
  CHECK(Must(cluster.Devices()).unsettled.at(0).devices.size() == 2);

  Enforce({{"p"}});
  const Allocation left = Must(cluster.Devices()).unsettled.at(0);
  CHECK(left.devices == std::vector<DeviceUse>{{"NIC-0"}});
  CHECK(left.state == AllocationState::kUnreconciled);
  Must(cluster.Reconcile("network", {{"p"}}));
  CHECK(Must(cluster.Devices()).unsettled.empty());
}

TEST_CASE_METHOD(ProvidedCluster,
                 "Ids that nodes list themselves are reconciled with no provider") {
  Must(cluster.Update(
      {.nodes = {{.name = "a", .allocatable = {{"gpu", 1}}, .devices = {{"GPU-0", "gpu", "d"}}}}}));
  const Gang gang = Plain(1, 1);
  Must(cluster.Advance(Must(cluster.Reserve(gang, PlanFor(gang), {"p"})), LedgerStep::kDoubt));
  CHECK(FreeIds().empty());
  Must(cluster.Reconcile("", {{"p"}}));
  CHECK(FreeIds() == Names{"GPU-0"});
}

TEST_CASE_METHOD(Enforced, "Published links choose among the ids") {
  DeviceInventory facts = Facts(2, {{"all", {"GPU-0", "GPU-1", "GPU-2", "GPU-3"}}});
  facts.links = {{"GPU-1", "GPU-3", 100}};
  Must(Publish("a", facts));
  CHECK(IdsOf(PlanFor(Plain(1, 2))) == Names{"GPU-1", "GPU-3"});
}

}  // namespace
}  // namespace gangfit::test
