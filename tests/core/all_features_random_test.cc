// Eviction, repair, holds, keys, growth, spares, waiting, devices and shares, all at once, against
// brute force. A failure prints its seed; docs/development.md says how to replay it.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/builders.h"
#include "tests/support/claim_generator.h"
#include "tests/support/lifetime_audit.h"
#include "tests/support/lifetime_generator.h"
#include "tests/support/releasing_rule.h"
#include "tests/support/remedy_rules.h"
#include "tests/support/round_trip.h"

namespace gangfit::test {
namespace {

// Whether a pod's going opens a node of the plan that a key had closed.
bool KeyNeedsVictims(const Problem& problem, const Plan& plan, bool of_together) {
  Problem keyed = WithEachGroup(problem, [&](Group& group) {
    if (of_together) group.exclusive.reset();
    if (!of_together) group.together.reset();
  });
  const Way way = WayOf(problem, plan);
  for (Pod& pod : keyed.cluster.pods) {
    if (!way.victims.contains(pod.name)) continue;
    pod.requests.clear();
    pod.devices.clear();
  }
  return !HardFault(Cleared(keyed, {way.moved, {}, way.enters_holds}), plan).empty();
}

// The changed problem that a remedy's plan is for.
Problem ProblemOfRemedy(const Problem& problem, const Remedy& remedy) {
  Problem changed = Remedied(problem, remedy);
  if (remedy.kind != RemedyKind::kEvict) return changed;
  std::vector<Candidate>& candidates = changed.options.candidates.emplace();
  for (const Pod& pod : problem.cluster.pods) candidates.push_back({pod.name});
  return changed;
}

// Puts one problem to the library: first with no growth, spares or wait, then with the first two,
// and then as it is. Each method that ends in Fault returns "" if it finds none.
class AllFeaturesTrial {
 public:
  explicit AllFeaturesTrial(Problem problem)
      : problem_(std::move(problem)), session_(Open(problem_.cluster)), best_(BestWays(problem_)) {}

  std::string Fault(bool explains) {
    Problem eager = problem_;
    eager.gang.wait.reset();
    const Problem bare = WithoutGrowthOrSpares(eager);
    std::string fault = BareFault(bare);
    steered_ = bare_;
    if (fault.empty() && eager.gang != bare.gang) fault = SteeredFault(eager);
    if (fault.empty() && problem_.gang.wait) fault = WaitFault();
    if (fault.empty() && explains && bare_.verdict == Verdict::kInfeasible) fault = RemediesFault();
    return fault;
  }

  // The last question and its answer.
  std::string Transcript() const { return dump_ + answer_; }
  const std::set<std::string>& outcomes() const { return outcomes_; }

 private:
  void Note(const std::string& outcome, bool is_seen) {
    if (is_seen) outcomes_.insert(outcome);
  }

  std::string AskFault(const Problem& problem, Plan& plan) {
    dump_ = Must(session_.Dump(problem.gang, problem.options));
    plan = Must(session_.Place(problem.gang, problem.options));
    answer_ = ToJson(plan);
    const bool may_give_up = !IsRigid(problem) && MoveSets(problem).size() > 1 &&
                             (best_.empty() || !best_[0].moved.empty());
    Note("unproved", plan.verdict == Verdict::kUndecided && !may_give_up);
    if (plan.verdict == Verdict::kWaiting && !problem.gang.wait) return "it waits unasked";
    const std::string fault = LifetimeFault(problem, plan, best_);
    return fault.empty() ? RoundTripFault(session_, problem, dump_, plan) : fault;
  }

  std::string BareFault(const Problem& bare) {
    if (std::string fault = AskFault(bare, bare_); !fault.empty()) return fault;
    Note("infeasible", bare_.verdict == Verdict::kInfeasible);
    if (bare_.verdict != Verdict::kPlaced) {
      Note("holds nodes to fit later", bare_.hold && MayHold(bare));
      Note("has no nodes to hold", !bare_.hold && MayHold(bare));
      return "";
    }
    // A gang that stays in part has looked for a repair, which proves nothing if it is elastic.
    const bool found_no_repair = bare.gang.repair && InPart(WithPodsOf(bare, bare_).cluster,
                                                            bare.gang.root, VictimsOf(bare_));
    Note("unproved", !bare_.optimal && !IsElasticRepair(bare, bare_) && !found_no_repair);
    NoteWay(WayOf(bare, bare_));
    NoteVictims(WayOf(bare, bare_));
    return IdleRoomFault(bare, bare_, best_);
  }

  void NoteWay(const Way& way) {
    const bool evicts = !way.victims.empty();
    const bool moves = !way.moved.empty();
    const bool is_awaited = way.enters_holds && !bare_.guest;
    const bool uses_releasing = NeedsReleasingRoom(problem_, bare_);
    Note("guest", way.enters_holds && bare_.guest);
    Note("guest that evicts", way.enters_holds && bare_.guest && evicts);
    Note("stays a guest", !way.enters_holds && bare_.guest);
    Note("awaited", is_awaited);
    Note("eviction on awaited nodes", is_awaited && evicts);
    Note("repair", moves);
    Note("repair that evicts", moves && evicts);
    Note("repair in holds", moves && way.enters_holds);
    Note("repair of a met gang", moves && best_[0].moved.empty());
    Note("elastic repair", IsElasticRepair(problem_, bare_));
    Note("releasing room with eviction", uses_releasing && evicts);
    Note("releasing room with repair", uses_releasing && moves);
  }

  void NoteVictims(const Way& way) {
    if (way.victims.empty()) return;
    const Offers offers = OffersWithGuests(problem_);
    const bool outranks = PriceOf(offers, way.victims).first > kGuestRank;
    for (const std::string& name : way.victims) {
      Note("guests yield", offers.at(name).rank == kGuestRank);
      Note("guests yield beside other victims", offers.at(name).rank == kGuestRank && outranks);
      Note("free victim", offers.at(name).cost == 0);
    }
    for (const Eviction& eviction : bare_.evictions)
      Note("victim goes with its gang", eviction.reason == EvictionReason::kWithItsGang);
    Note("owner evicted", KeyNeedsVictims(problem_, bare_, /*of_together=*/false));
    Note("mate evicted", KeyNeedsVictims(problem_, bare_, /*of_together=*/true));
    Note("shares with eviction",
         HasGroup(problem_, [](const Group& group) { return !group.shares.empty(); }));
    Note("device rule with eviction", HasGroup(problem_, [](const Group& group) {
           return std::max(group.fabric, group.device_domain) == DeviceRule::kRequired;
         }));
  }

  // Growth, spares and a wait that is satisfied change neither the toll nor the number of pods.
  std::string ChangeFault(const Plan& plan) const {
    if (plan.verdict != bare_.verdict) return "the verdict differs from the bare gang's";
    const Offers offers = OffersWithGuests(problem_);
    if (TollOf(problem_, offers, WayOf(problem_, plan)) !=
        TollOf(problem_, offers, WayOf(problem_, bare_)))
      return "the toll differs from the bare gang's";
    return plan.pods.size() == bare_.pods.size() ? ""
                                                 : "the pods are not as many as the bare gang's";
  }

  std::string SteeredFault(const Problem& eager) {
    std::string fault = AskFault(eager, steered_);
    if (fault.empty()) fault = ChangeFault(steered_);
    if (!fault.empty() || steered_.verdict != Verdict::kPlaced) return fault;
    const Way way = WayOf(eager, steered_);
    const bool has_spares =
        steered_.hold.value_or(Hold()).nodes.size() > bare_.hold.value_or(Hold()).nodes.size() &&
        !PossibleSpares(eager, steered_).empty();
    Note("spares", has_spares);
    Note("spares with eviction or repair", has_spares && !steered_.evictions.empty());
    if (!MayGrow(eager)) return "";
    const bool is_steered = CanGrowAfter(eager, steered_) && !CanGrowAfter(eager, bare_);
    Note("growth steered a plan", is_steered);
    Note("growth steered an eviction or a repair", is_steered && !steered_.evictions.empty());
    Note("growth steered a plan in holds", is_steered && way.enters_holds);
    return GrowthFault(eager, steered_, best_);
  }

  // Room to grow gives way to the score that the gang waits for.
  std::string WaitFault() {
    Plan plan;
    if (std::string fault = AskFault(problem_, plan); !fault.empty()) return fault;
    const Wait wait = problem_.gang.wait.value_or(Wait());
    if (wait.until <= ClockOf(problem_) || IsRunning(problem_) || !OwnHeldNodes(problem_).empty())
      return plan.pods == steered_.pods ? ChangeFault(plan)
                                        : "a wait that does not apply has effect";
    if (plan.verdict == Verdict::kWaiting) {
      Note("waiting", true);
      Note("waiting rather than evicting", !bare_.evictions.empty());
      const bool is_poor = bare_.verdict == Verdict::kPlaced && bare_.score < wait.score;
      return is_poor ? "" : "it waits for a score that it could have";
    }
    std::string fault = ChangeFault(plan);
    if (!fault.empty() || plan.verdict != Verdict::kPlaced) return fault;
    if (plan.score < wait.score) return "it takes a score that it should decline";
    Note("growth or spares gave way to a score", steered_.score < wait.score);
    const bool can_have_both = std::min(bare_.score, steered_.score) >= wait.score;
    return MayGrow(problem_) && can_have_both ? GrowthFault(problem_, plan, best_) : "";
  }

  std::string RemediesFault() {
    const Explanation explanation = Must(session_.Explain(problem_.gang, problem_.options));
    answer_ = ToJson(explanation);
    bool has_level = false;
    for (const Remedy& remedy : explanation.remedies) {
      const std::string fault = WayFault(ProblemOfRemedy(problem_, remedy), remedy.plan);
      if (!fault.empty()) return "a remedy is wrong, " + fault + ": " + remedy.message;
      has_level |= remedy.kind == RemedyKind::kLevel;
      Note("level remedy that evicts",
           remedy.kind == RemedyKind::kLevel && !WayOf(problem_, remedy.plan).victims.empty());
    }
    Problem loose = problem_;
    loose.gang.root.required.clear();
    const std::vector<Way> ways = CheapestWays(loose, {PodNames()});
    return has_level || ways.empty() ? "" : "no level remedy: it could go " + Describe(ways[0]);
  }

  Problem problem_;
  Session session_;
  std::vector<Way> best_;
  Plan bare_;     // with no growth, spares or wait
  Plan steered_;  // with no wait
  std::string dump_;
  std::string answer_;
  std::set<std::string> outcomes_;
};

TEST_CASE("Gangs with all features at once get the answer of brute force", "[random][lifetime]") {
  constexpr std::uint64_t kSeeds = 2'500;
  const std::vector<std::uint64_t> seeds = Seeds(kSeeds);
  std::map<std::string, std::size_t> seen;
  std::vector<std::uint64_t> unproved;
  for (const std::uint64_t seed : seeds) {
    CAPTURE(seed);
    Problem problem = LifetimeGenerator(seed).Make();
    RequireNoFault(SettleReleasingRoom(problem));
    AllFeaturesTrial trial(std::move(problem));
    const std::string fault = trial.Fault(/*explains=*/seed % 2 == 0);
    INFO(trial.Transcript());
    RequireNoFault(fault);
    for (const std::string& outcome : trial.outcomes()) ++seen[outcome];
    if (trial.outcomes().contains("unproved")) unproved.push_back(seed);
  }
  CAPTURE(unproved, seen);
  CHECK(unproved.size() <= seeds.size() / 200);
  if (seeds.size() < kSeeds) return;
  for (const char* outcome : {"infeasible",
                              "holds nodes to fit later",
                              "has no nodes to hold",
                              "guest",
                              "guest that evicts",
                              "stays a guest",
                              "awaited",
                              "eviction on awaited nodes",
                              "repair",
                              "repair that evicts",
                              "repair in holds",
                              "elastic repair",
                              "repair of a met gang",
                              "releasing room with eviction",
                              "releasing room with repair",
                              "guests yield",
                              "guests yield beside other victims",
                              "free victim",
                              "victim goes with its gang",
                              "owner evicted",
                              "mate evicted",
                              "shares with eviction",
                              "device rule with eviction",
                              "spares",
                              "spares with eviction or repair",
                              "growth steered a plan",
                              "growth steered an eviction or a repair",
                              "growth steered a plan in holds",
                              "waiting",
                              "waiting rather than evicting",
                              "growth or spares gave way to a score",
                              "level remedy that evicts"}) {
    CAPTURE(outcome);
    CHECK(seen[outcome] >= 2);
  }
}

TEST_CASE("Gangs with claims and all other features get the answer of brute force",
          "[random][lifetime][claims]") {
  constexpr std::uint64_t kSeeds = 600;
  const std::vector<std::uint64_t> seeds = Seeds(kSeeds);
  std::map<std::string, std::size_t> seen;
  for (const std::uint64_t seed : seeds) {
    CAPTURE(seed);
    Problem problem = LifetimeGenerator(seed).Make();
    ClaimGenerator(seed).AddTo(problem);
    RequireNoFault(SettleReleasingRoom(problem));
    AllFeaturesTrial trial(std::move(problem));
    const std::string fault = trial.Fault(/*explains=*/seed % 2 == 0);
    INFO(trial.Transcript());
    RequireNoFault(fault);
    for (const std::string& outcome : trial.outcomes()) ++seen[outcome];
  }
  CAPTURE(seen);
  CHECK(seen["unproved"] <= seeds.size() / 100);
  if (seeds.size() < kSeeds) return;
  for (const char* outcome :
       {"holds nodes to fit later", "repair", "spares", "growth steered a plan",
        "victim goes with its gang", "releasing room with eviction"}) {
    CAPTURE(outcome);
    CHECK(seen[outcome] >= 1);
  }
}

}  // namespace
}  // namespace gangfit::test
