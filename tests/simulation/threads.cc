// Every kind of call on one cluster at once, for ThreadSanitizer and for races between grants.
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <future>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "gangfit/cluster.h"
#include "tests/simulation/hardware.h"
#include "tests/simulation/referee.h"
#include "tests/simulation/simulation.h"
#include "tests/simulation/workload.h"
#include "tests/support/must.h"
#include "tests/support/random.h"

namespace gangfit::simulation {
namespace {

using test::Must;
using test::Random;

constexpr std::size_t kSchedulers = 4;
// The checks must not order the threads, or they would hide a race from the sanitizer.
constexpr std::memory_order kRelaxed = std::memory_order_relaxed;

class Race {
 public:
  Race() {
    // A thread may be held up for any length of the fake clock, so no deadline passes here.
    const absl::Duration never = absl::Hours(1'000'000);
    Must(cluster_.Update({.device_settings = DeviceSettings{.providers = {{kProvider, {kGpu}}},
                                                            .hold_timeout = never,
                                                            .bind_timeout = never,
                                                            .release_timeout = never}}));
    Republish();
    Must(cluster_.Reconcile(kProvider, {}));
    for (std::size_t node = 0; node < Hardware::kNodes; ++node) {
      const InventoryUpdate update = hardware_.Observe(node, now_);
      for (const Device& device : update.inventory->devices) {
        devices_[device.id].domain = device.domain;
        devices_[device.id].rack = node / Hardware::kRackSize;
      }
    }
  }

  void Run(std::uint64_t seed, std::int64_t events, Tally& tally) {
    using Step = void (Race::*)(Random&, Tally&);
    std::vector<Step> roles(kSchedulers, &Race::Schedule);
    roles.push_back(&Race::Provide);
    roles.push_back(&Race::Inspect);
    const std::int64_t share = (events + std::ssize(roles) - 1) / std::ssize(roles);
    std::vector<std::future<Tally>> threads;
    for (std::size_t i = 0; i < roles.size(); ++i) {
      threads.push_back(std::async(std::launch::async, [&, i] {
        Random random(seed * roles.size() + i);
        Tally own;
        for (; own.events < share; ++own.events) (this->*roles[i])(random, own);
        return own;
      }));
    }
    for (const char* kind : {"plan granted", "plan lost its race", "pod ran", "bind failed"}) {
      tally.kinds[kind] = 0;
    }
    for (std::future<Tally>& thread : threads) {
      const Tally own = thread.get();
      tally.events += own.events;
      for (const auto& [kind, count] : own.kinds) tally.kinds[kind] += count;
    }
    Republish();
    CheckNothingLeaked(cluster_, hardware_);
  }

 private:
  struct PhysicalDevice {
    std::string domain;
    std::size_t rack = 0;
    std::atomic<bool> owned = false;
  };

  // Two plans from one view, so that they race each other as well as the other threads' plans.
  void Schedule(Random& random, Tally& tally) {
    Session session = Must(cluster_.OpenSession());
    std::vector<std::pair<ReservationId, std::vector<Pod>>> granted;
    for (int i = 0; i < 2; ++i) {
      const Gang gang = RandomGang("gang-" + std::to_string(gangs_.fetch_add(1, kRelaxed)), random);
      const Plan plan = Must(session.Place(gang));
      if (!GivesEveryPodIds(plan)) continue;
      std::vector<std::string> names;
      std::vector<Pod> pods;
      for (const PlacedPod& placed : plan.pods) {
        names.push_back(gang.root.name + "-" + std::to_string(placed.index));
        pods.push_back(AsPod(names.back(), gang, placed));
      }
      const auto reservation = cluster_.Reserve(gang, plan, names);
      ++tally.kinds[reservation.ok() ? "plan granted" : "plan lost its race"];
      if (absl::IsAborted(reservation.status())) continue;
      Take(gang, pods);
      granted.emplace_back(Must(reservation), std::move(pods));
    }
    for (const auto& [reservation, pods] : granted) Finish(reservation, pods, random, tally);
  }

  void Take(const Gang& gang, const std::vector<Pod>& pods) {
    const PhysicalDevice& first_of_gang = devices_.at(pods.front().devices.front().id);
    for (const Pod& pod : pods) {
      const PhysicalDevice& first_of_pod = devices_.at(pod.devices.front().id);
      for (const DeviceUse& use : pod.devices) {
        PhysicalDevice& device = devices_.at(use.id);
        if (device.owned.exchange(true, kRelaxed)) {
          throw Violation(Invariant::kOneOwner, use.id + " was granted twice");
        }
        const bool in_domain = device.domain == first_of_pod.domain;
        const bool in_fabric = device.domain == "left" && device.rack == first_of_gang.rack;
        if ((gang.root.device_domain == DeviceRule::kRequired && !in_domain) ||
            (gang.root.fabric == DeviceRule::kRequired && !in_fabric)) {
          throw Violation(Invariant::kRulesHold, use.id + " breaks a rule of " + pod.gang);
        }
      }
    }
  }

  void Free(const Pod& pod) {
    for (const DeviceUse& use : pod.devices) devices_.at(use.id).owned.store(false, kRelaxed);
  }

  void Finish(ReservationId reservation, const std::vector<Pod>& pods, Random& random,
              Tally& tally) {
    const absl::Status committed = cluster_.Advance(reservation, LedgerStep::kCommit);
    if (absl::IsAborted(committed)) {
      for (const Pod& pod : pods) Free(pod);
      return Must(cluster_.Advance(reservation, LedgerStep::kRelease));
    }
    Must(committed);
    for (const Pod& pod : pods) {
      if (random.Percent(75)) {
        Must(cluster_.Update({.pods = {pod}}));
        Must(cluster_.Advance(reservation, LedgerStep::kConfirm, {pod.name}));
        Must(cluster_.Update({.removed_pods = {pod.name}}));
        ++tally.kinds["pod ran"];
      } else {
        Must(cluster_.Advance(reservation, LedgerStep::kRelease, {pod.name}));
        ++tally.kinds["bind failed"];
      }
      Free(pod);
      Must(cluster_.Advance(reservation, LedgerStep::kFreed, {pod.name}));
    }
  }

  // The only thread that touches the hardware and the clock.
  void Provide(Random& random, Tally& tally) {
    const std::size_t node = random.Below(Hardware::kNodes);
    now_ += absl::Seconds(1);
    if (random.Percent(5)) {
      hardware_.Replace(node);
    } else if (random.Percent(30)) {
      hardware_.Flap(node, random.Below(Hardware::kSlots));
    } else if (Hardware::OwnsFabric(node)) {
      hardware_.RaiseGeneration(node);
    }
    Publish(node);
    ++tally.kinds["facts published"];
  }

  void Inspect(Random& random, Tally& tally) {
    Must(cluster_.Devices());
    Must(cluster_.Stats());
    Must(cluster_.Reconcile(kProvider, {}));
    if (random.Percent(10)) Must(Must(cluster_.OpenSession()).Dump(RandomGang("dumped", random)));
    ++tally.kinds["state read"];
  }

  void Publish(std::size_t node) {
    Must(cluster_.Update({.nodes = {hardware_.AsNode(node)}, .now = now_}));
    Must(cluster_.Publish(hardware_.Observe(node, now_)));
  }

  // Backwards, so that each fabric's owner comes after its members.
  void Republish() {
    for (std::size_t node = Hardware::kNodes; node-- > 0;) {
      hardware_.RaiseGeneration(node);
      Publish(node);
    }
  }

  Cluster cluster_;
  Hardware hardware_;
  absl::Time now_ = absl::FromUnixSeconds(1'800'000'000);
  std::map<std::string, PhysicalDevice> devices_;  // by id; none is added once the threads run
  std::atomic<std::int64_t> gangs_ = 0;
};

}  // namespace

void RunThreads(std::uint64_t seed, std::int64_t events, Tally& tally) {
  Race().Run(seed, events, tally);
}

}  // namespace gangfit::simulation
