#include "examples/cli/outcome_trees.h"

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "examples/cli/amounts.h"
#include "examples/cli/move_trees.h"
#include "examples/cli/reasons.h"
#include "fmt/format.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "gangfit/plan.h"

namespace gangfit::cli {
namespace {

Branch RefusalBranch(const Plan& plan) {
  Branch root{.text = fmt::format("{} ({})", Name(plan.verdict), Name(plan.reason)),
              .children = {{.text = plan.message}}};
  const Blocker& blocker = plan.blocker;
  if (std::string note = WordReason(plan).note; !note.empty()) {
    root.children.push_back({std::move(note)});
  } else if (blocker.open_nodes > 0 || !blocker.ruled_out.empty()) {
    Branch nodes{.text = fmt::format("{} can take a pod of {}", Count(blocker.open_nodes, "node"),
                                     blocker.leaf.empty() ? plan.gang : blocker.leaf)};
    if (!blocker.ruled_out.empty()) nodes.text += "; ruled out:";
    for (const RuledOut& entry : blocker.ruled_out) {
      nodes.children.push_back(
          {.text = Count(entry.nodes, "node") + " " + WordRuledOut(entry, plan.reason)});
    }
    root.children.push_back(std::move(nodes));
  }
  return root;
}

// Offline no victim takes any time to leave, so the nodes of the plan's pods are left out.
void AddHold(const Plan& plan, Branch& root) {
  Hold hold = plan.hold.value_or(Hold());
  std::set<std::string_view> used;
  for (const PlacedPod& pod : plan.pods) used.insert(pod.node);
  std::erase_if(hold.nodes, [&](const std::string& node) { return used.contains(node); });
  if (hold.nodes.empty()) return;
  Branch branch{.text = fmt::format("holds {} until {}", Count(hold.nodes.size(), "node"),
                                    WordTime(hold.until)),
                .nodes = hold.nodes};
  for (const std::string& node : hold.nodes)
    branch.children.push_back({.text = node, .series = "node", .nodes = {node}});
  root.children.push_back(std::move(branch));
}

// Adds the pool that a round has placed the gang in. Other commands name none.
void AddBooking(const Outcome& outcome, Branch& root) {
  if (outcome.pool.empty()) return;
  const Gang& gang = outcome.gang.request.gang;
  std::string text = fmt::format("runs in pool {} at priority {}", outcome.pool, outcome.priority);
  if (outcome.priority < gang.priority) text += fmt::format(", down from {}", gang.priority);
  if (!gang.queue.empty()) text += ", for queue " + gang.queue;
  if (outcome.borrowed > 0)
    text += fmt::format("; {} on borrowed nodes", Count(outcome.borrowed, "pod"));
  root.children.insert(root.children.begin(), {text});
}

// Adds the lines that close a gang's tree: what its plan depends on, holds and ignores.
void AddCaveats(const Outcome& outcome, Branch& root) {
  if (outcome.plan.verdict == Verdict::kPlaced) {
    if (outcome.needs_releasing)
      root.children.push_back({"counts on the room of pods that are already leaving"});
    if (outcome.plan.guest)
      root.children.push_back({"runs as a guest on held nodes, and yields to their holder"});
  }
  AddHold(outcome.plan, root);
  for (const std::string& rule : outcome.gang.ignored)
    root.children.push_back({"ignored: " + rule});
}

std::string WordGrade(const Plan& plan) {
  return fmt::format("{}, score {:.2f}", plan.optimal ? "optimal" : "not proved optimal",
                     plan.score);
}

}  // namespace

GangTree OutcomeTrees::Of(const Outcome& outcome) const {
  const Plan& plan = outcome.plan;
  Branch root = plan.verdict == Verdict::kPlaced ? PlacedBranch(outcome) : RefusalBranch(plan);
  if (advises_ && FoundNoRoom(plan)) AddAdvice(outcome, root);
  AddCaveats(outcome, root);
  return {plan.gang, std::move(root)};
}

std::string OutcomeTrees::LonePodLikeness(const Outcome& outcome) {
  const Plan& plan = outcome.plan;
  const Group& root = outcome.gang.request.gang.root;
  if (plan.verdict != Verdict::kPlaced || root.pods != 1 || plan.pods.size() != 1) return "";
  Branch shared{Describe(root.requests) + WordGrade(plan)};
  for (const Share& share : root.shares) shared.children.push_back({share.resource});
  AddBooking(outcome, shared);
  AddCaveats(outcome, shared);
  return Render(shared);
}

Branch OutcomeTrees::OfLonePods(const std::vector<const Outcome*>& outcomes) const {
  Outcome all = *outcomes.front();
  all.borrowed = 0;
  all.plan.pods.clear();
  all.plan.evictions.clear();
  Branch root;
  for (const Outcome* each : outcomes) {
    const Plan& plan = each->plan;
    all.borrowed += each->borrowed;
    all.plan.pods.push_back(plan.pods.front());
    all.plan.evictions.insert(all.plan.evictions.end(), plan.evictions.begin(),
                              plan.evictions.end());
    if (root.children.size() == kNamedInAList) continue;
    root.children.push_back({fmt::format("{} on {}", plan.gang, plan.pods.front().node)});
    AddDevices({&plan.pods.front()}, root.children.back());
  }
  if (outcomes.size() > kNamedInAList)
    root.children.push_back({Count(outcomes.size() - kNamedInAList, "more pod")});
  root.text = fmt::format("placed {} on {} ({})", Count(outcomes.size(), "pod"),
                          Count(NodesOf(PodsOf(all.plan)).size(), "node"), WordGrade(all.plan));
  AddBooking(all, root);
  victims_.AddTo(root, all.plan);
  AddCaveats(all, root);
  return root;
}

Branch OutcomeTrees::PlacedBranch(const Outcome& outcome) const {
  const Plan& plan = outcome.plan;
  Branch root = placements_.Build(outcome.gang.request.gang, plan);
  const auto is_moved = [](const Eviction& each) { return each.reason == EvictionReason::kMoved; };
  const std::int64_t unplaced =
      plan.lacking - std::ssize(plan.pods) +
      std::count_if(plan.evictions.begin(), plan.evictions.end(), is_moved);
  root.text = fmt::format("placed {}{} ({})", root.text,
                          unplaced > 0 ? fmt::format(", {} short of its full size", unplaced) : "",
                          WordGrade(plan));
  AddBooking(outcome, root);
  victims_.AddTo(root, plan);
  return root;
}

Branch OutcomeTrees::RemedyBranch(const Gang& gang, const Remedy& remedy) const {
  Branch branch{.text = remedy.message, .nodes = remedy.nodes};
  AddSteps(remedy.steps, "step", branch);
  if (!remedy.plan.pods.empty()) {
    Branch placed = placements_.Build(gang, remedy.plan);
    const std::string nodes = placed.nodes.size() > 1 ? ", on " + NameAFew(placed.nodes) : "";
    branch.children.push_back(
        {.text = "then it gets " + placed.text + nodes, .nodes = std::move(placed.nodes)});
  }
  victims_.AddTo(branch, remedy.plan);
  return branch;
}

void OutcomeTrees::AddAdvice(const Outcome& outcome, Branch& root) const {
  Branch misses{"nearest misses:"};
  for (const NearMiss& miss : outcome.near_misses)
    misses.children.push_back({.text = WordNearMiss(miss), .nodes = miss.nodes});
  if (!misses.children.empty()) root.children.push_back(std::move(misses));
  Branch remedies{outcome.remedies.empty() ? "none of the changes that were tried makes it fit"
                                           : "any one of these makes it fit:"};
  for (const Remedy& remedy : outcome.remedies)
    remedies.children.push_back(RemedyBranch(outcome.gang.request.gang, remedy));
  root.children.push_back(std::move(remedies));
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

std::string WordNearMiss(const NearMiss& miss) {
  return fmt::format("{} {} holds {} of {}", miss.level, miss.domain, miss.fitting,
                     Count(miss.needed, "pod"));
}

std::string WordTime(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E*SZ", time, absl::UTCTimeZone());
}

}  // namespace gangfit::cli
