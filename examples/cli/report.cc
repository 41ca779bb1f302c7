#include "examples/cli/report.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "examples/cli/amounts.h"
#include "examples/cli/branch.h"
#include "examples/cli/capacity_table.h"
#include "examples/cli/json_text.h"
#include "examples/cli/placement_tree.h"
#include "examples/cli/plan.h"
#include "fmt/format.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "gangfit/plan.h"
#include "gangfit/scenario.h"
#include "nlohmann/json.hpp"

namespace gangfit::cli {
namespace {

bool DoubtsDevices(Reason reason) {
  return reason == Reason::kAssignmentNotEnforceable || reason == Reason::kDeviceDataStale ||
         reason == Reason::kDeviceDataNotReady;
}

std::string Explain(const RuledOut& ruled_out, Reason reason) {
  const std::string& key = ruled_out.key;
  switch (ruled_out.cause) {
    case Cause::kOtherPool:
      return "in pools that it may not use";
    case Cause::kUnschedulable:
      return "cordoned or not ready";
    case Cause::kNodeSelector:
      return "not matched by its node selector on " + key;
    case Cause::kNodeAffinity:
      return "not matched by its node affinity" + (key.empty() ? "" : " on " + key);
    case Cause::kTaint:
      return fmt::format("with the taint {}, which it does not tolerate", key);
    case Cause::kMissingLevelLabel:
      return fmt::format("without the label {}, which a level needs", key);
    case Cause::kMasked:
      return key.empty() ? "barred by a mask" : "barred by its " + key;
    case Cause::kNotTogether:
      return "outside the domain of the gangs that share its key";
    case Cause::kExclusive:
      return "in domains that other owners have";
    case Cause::kHeld:
      return "held for other gangs";
    case Cause::kOutsideAnchor:
      return "outside the domain of its running members";
    case Cause::kInsufficientResource:
      return "short of " + ruled_out.resource;
    case Cause::kDevices:
      return DoubtsDevices(reason) ? "without devices that are sure to keep its rules"
                                   : "without healthy, free devices that its rules allow";
  }
  return std::string(Name(ruled_out.cause));
}

Branch RefusalBranch(const Plan& plan) {
  Branch root{.text = fmt::format("{}: {} ({})", plan.gang, Name(plan.verdict), Name(plan.reason)),
              .children = {{.text = plan.message}}};
  const Blocker& blocker = plan.blocker;
  if (plan.reason == Reason::kInvalidGang) {
    root.children.push_back({"it was not tried, and gets no pods until it is corrected"});
  } else if (plan.reason == Reason::kWaitingForRoom) {
    root.children.push_back({"it evicts no more while it waits for their room"});
  } else if (plan.verdict == Verdict::kUndecided) {
    root.children.push_back(
        {.text = fmt::format("spent {} of work; a larger --budget may decide it", plan.work)});
  } else if (blocker.open_nodes > 0 || !blocker.ruled_out.empty()) {
    Branch nodes{.text = fmt::format("{} can take a pod of {}", Count(blocker.open_nodes, "node"),
                                     blocker.leaf.empty() ? plan.gang : blocker.leaf)};
    if (!blocker.ruled_out.empty()) nodes.text += "; ruled out:";
    for (const RuledOut& entry : blocker.ruled_out) {
      nodes.children.push_back(
          {.text = Count(entry.nodes, "node") + " " + Explain(entry, plan.reason)});
    }
    root.children.push_back(std::move(nodes));
  }
  return root;
}

std::string_view Explain(EvictionReason reason) {
  switch (reason) {
    case EvictionReason::kLowerPriority:
      return "it has a lower priority, and is in the way";
    case EvictionReason::kCandidate:
      return "it is a candidate, and is in the way";
    case EvictionReason::kBorrowed:
      return "it has borrowed this pool's node";
    case EvictionReason::kFairShare:
      return "its queue has more than its share";
    case EvictionReason::kGuest:
      return "it is a guest on a held node";
    case EvictionReason::kMoved:
      return "its copy moves";
    case EvictionReason::kWithItsGang:
      return "its gang would be left in part";
  }
  return Name(reason);
}

// Lists the gang's own pods that move, or else the pods of others that it evicts.
void AddEvictions(const Plan& plan, bool own, Branch& root) {
  Branch branch;
  for (const Eviction& eviction : plan.evictions) {
    if ((eviction.reason == EvictionReason::kMoved) != own) continue;
    branch.children.push_back(
        {fmt::format("{} on {}: {}", eviction.pod, eviction.node, Explain(eviction.reason)), "pod",
         1});
  }
  if (branch.children.empty()) return;
  branch.text = (own ? "restarts " : "evicts ") + Count(branch.children.size(), "pod") +
                (own ? " of its own" : "");
  root.children.push_back(std::move(branch));
}

// Offline no victim takes any time to leave, so the nodes of the plan's pods are left out.
void AddHold(const Plan& plan, Branch& root) {
  Hold hold = plan.hold.value_or(Hold());
  std::set<std::string_view> used;
  for (const PlacedPod& pod : plan.pods) used.insert(pod.node);
  std::erase_if(hold.nodes, [&](const std::string& node) { return used.contains(node); });
  if (hold.nodes.empty()) return;
  Branch branch{.text = fmt::format(
                    "holds {} until {}", Count(hold.nodes.size(), "node"),
                    absl::FormatTime("%Y-%m-%dT%H:%M:%E*SZ", hold.until, absl::UTCTimeZone()))};
  for (const std::string& node : hold.nodes) branch.children.push_back({node, "node"});
  root.children.push_back(std::move(branch));
}

void AddAdvice(const Outcome& outcome, Branch& root) {
  Branch misses{"nearest misses:"};
  for (const NearMiss& miss : outcome.near_misses)
    misses.children.push_back({fmt::format("{} {} holds {} of {}", miss.level, miss.domain,
                                           miss.fitting, Count(miss.needed, "pod"))});
  if (!misses.children.empty()) root.children.push_back(std::move(misses));
  Branch remedies{outcome.remedies.empty() ? "no single change was found that makes it fit"
                                           : "any one of these makes it fit:"};
  for (const Remedy& remedy : outcome.remedies) remedies.children.push_back({remedy.message});
  root.children.push_back(std::move(remedies));
}

nlohmann::ordered_json PlanEntry(const Outcome& outcome, bool explains) {
  return nlohmann::ordered_json::parse(
      explains ? ToJson(Explanation{outcome.plan, outcome.near_misses, outcome.remedies})
               : ToJson(outcome.plan));
}

Branch BookingBranch(const Outcome& outcome) {
  const Gang& gang = outcome.gang.request.gang;
  std::string text = fmt::format("runs in pool {} at priority {}", outcome.pool, outcome.priority);
  if (outcome.priority < gang.priority) text += fmt::format(", down from {}", gang.priority);
  if (!gang.queue.empty()) text += ", for queue " + gang.queue;
  if (outcome.borrowed > 0)
    text += fmt::format("; {} on borrowed nodes", Count(outcome.borrowed, "pod"));
  return {text};
}

Branch PoolBranch(const PoolUsage& pool) {
  Branch root{.text = fmt::format("pool {}: {}", pool.pool, Describe(pool.size))};
  for (const QueueUsage& queue : pool.queues) {
    root.children.push_back(
        {.text = fmt::format("queue {}: has {:.1f}%, share {:.1f}%, demand {:.1f}% ({})",
                             queue.queue, 100 * queue.cost, 100 * queue.share, 100 * queue.demand,
                             Describe(queue.used))});
  }
  return root;
}

Branch PlacedBranch(const Outcome& outcome, const PlacementTree& tree) {
  const Plan& plan = outcome.plan;
  Branch root = tree.Build(outcome.gang.request.gang, plan);
  const auto is_moved = [](const Eviction& each) { return each.reason == EvictionReason::kMoved; };
  const std::int64_t unplaced =
      plan.lacking - std::ssize(plan.pods) +
      std::count_if(plan.evictions.begin(), plan.evictions.end(), is_moved);
  root.text = fmt::format("{}: placed {}{} ({}, score {:.2f})", plan.gang, root.text,
                          unplaced > 0 ? fmt::format(", {} short of its full size", unplaced) : "",
                          plan.optimal ? "optimal" : "not proved optimal", plan.score);
  if (!outcome.pool.empty()) root.children.insert(root.children.begin(), BookingBranch(outcome));
  AddEvictions(plan, /*own=*/true, root);
  AddEvictions(plan, /*own=*/false, root);
  if (outcome.needs_releasing)
    root.children.push_back({"counts on the room of pods that are already leaving"});
  if (plan.guest)
    root.children.push_back({"runs as a guest on held nodes, and yields to their holder"});
  return root;
}

}  // namespace

std::string JsonReport(const Run& run, Command command) {
  Round round{.pools = run.pools.value_or(std::vector<PoolUsage>())};
  for (const Outcome& outcome : run.outcomes)
    round.gangs.push_back({outcome.plan, outcome.pool, outcome.priority, outcome.borrowed,
                           outcome.needs_releasing, outcome.earlier_hold});
  auto report = nlohmann::ordered_json::parse(ToJson(round));
  if (!run.pools) report.erase("pools");
  if (command == Command::kCapacity) report.erase("evict");
  for (const Capacity& capacity : run.capacities)
    report["gangs"].push_back(nlohmann::ordered_json::parse(ToJson(capacity)));
  for (std::size_t i = 0; i < run.outcomes.size(); ++i) {
    const Outcome& outcome = run.outcomes[i];
    auto& entry = report["gangs"][i];
    if (!run.pools) entry = PlanEntry(outcome, command == Command::kExplain);
    for (std::size_t pod = 0; pod < outcome.plan.pods.size(); ++pod) {
      if (const std::string name = outcome.gang.NameOf(outcome.plan.pods[pod]); !name.empty())
        entry["pods"][pod]["name"] = name;
    }
    if (!outcome.gang.ignored.empty()) entry["ignored"] = outcome.gang.ignored;
  }
  std::string out;
  for (const auto& section : report.items()) {
    out += fmt::format(R"({}"{}": [)", out.empty() ? "{" : ", ", section.key());
    for (const auto& entry : section.value()) {
      out += out.back() == '[' ? "\n " : ",\n ";
      out += json::Write(entry);
    }
    out += section.value().empty() ? "]" : "\n]";
  }
  return out + "}\n";
}

std::string TreeReport(const Run& run, Command command) {
  const PlacementTree tree(run.cluster);
  std::string out =
      run.outcomes.empty() && command != Command::kCapacity ? "No gang lacks pods.\n" : "";
  for (const Capacity& capacity : run.capacities)
    out += (out.empty() ? "" : "\n") + Render(CapacityBranch(capacity));
  for (const Outcome& outcome : run.outcomes) {
    Branch root = outcome.plan.verdict == Verdict::kPlaced ? PlacedBranch(outcome, tree)
                                                           : RefusalBranch(outcome.plan);
    if (command == Command::kExplain && FoundNoRoom(outcome.plan)) AddAdvice(outcome, root);
    AddHold(outcome.plan, root);
    for (const std::string& rule : outcome.gang.ignored) {
      root.children.push_back({.text = "ignored: " + rule});
    }
    out += (out.empty() ? "" : "\n") + Render(root);
  }
  for (const PoolUsage& pool : run.pools.value_or(std::vector<PoolUsage>()))
    out += "\n" + Render(PoolBranch(pool));
  return out;
}

}  // namespace gangfit::cli
