// Turns a run into the JSON that page/data.js describes, and puts that in the page.
#include "examples/cli/page.h"

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/strings/str_replace.h"
#include "absl/time/time.h"
#include "examples/cli/branch.h"
#include "examples/cli/capacity_table.h"
#include "examples/cli/json_text.h"
#include "examples/cli/move_trees.h"
#include "examples/cli/node_usage.h"
#include "examples/cli/outcome_trees.h"
#include "examples/cli/plan.h"
#include "examples/cli/planned_pods.h"
#include "examples/cli/reasons.h"
#include "examples/cli/summaries.h"
#include "examples/cli/taints.h"
#include "fmt/format.h"
#include "gangfit/advice.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "gangfit/moves.h"
#include "gangfit/plan.h"

namespace gangfit::cli {
namespace {

using Items = std::vector<json::Text>;

constexpr std::string_view kTemplate =
#include "page_template.inc"
    ;
constexpr std::string_view kDataSlot = "@DATA@";

// Numbers values as they come, so that the page has each only once.
class Table {
 public:
  std::size_t IndexOf(const std::string& value) {
    const auto [entry, added] = indexes_.try_emplace(value, values_.size());
    if (added) values_.push_back(value);
    return entry->second;
  }
  [[nodiscard]] const std::vector<std::string>& values() const { return values_; }

 private:
  std::map<std::string, std::size_t> indexes_;
  std::vector<std::string> values_;
};

// The topology of the first group that names one or has a level. Null if none does.
const std::string* TopologyOf(const Group& group) {
  if (!group.topology.empty() || !group.required.empty() || !group.preferred.empty())
    return &group.topology;
  for (const Group& child : group.groups) {
    if (const std::string* name = TopologyOf(child)) return name;
  }
  return nullptr;
}

// A round does not explain its gangs, so all that it has is the blocker, which names no nodes.
std::vector<NearMiss> NearestMiss(const Blocker& blocker) {
  if (blocker.domain.empty() || blocker.fitting == 0 || blocker.fitting >= blocker.needed)
    return {};
  return {{blocker.group, blocker.level, blocker.domain, blocker.needed, blocker.fitting}};
}

class PageData {
 public:
  static json::Text Of(const Run& run) { return PageData(run).Build(); }

 private:
  // What one plan, or one step of moves, does to one node.
  struct Change {
    std::map<std::string, std::int64_t> groups;  // new pods, by the path of their leaf
    Items victims;
    Items departures;
    Items arrivals;
    Amounts added;
    Amounts freed;
  };

  explicit PageData(const Run& run) : run_(&run), trees_(run, /*advises=*/!run.pools) {
    for (const Node& node : run.cluster.nodes) {
      node_indexes_.emplace(node.name, usage_.size());
      usage_.emplace_back(node);
    }
    for (const Outcome& outcome : run.outcomes) {
      NoteNeeds(outcome.gang.request.gang.root);
      for (const Eviction& eviction : outcome.plan.evictions) leaving_[eviction.pod] = nullptr;
    }
    if (run.moves) NoteMoves(*run.moves);
    for (const Capacity& capacity : run.capacities) {
      for (const LeafCapacity& leaf : capacity.leaves) NoteRequests(leaf.requests);
    }
  }

  void NoteMoves(const MoveOutcome& moves) {
    for (const std::string& name : moves.resources) wanted_.insert(resources_.IndexOf(name));
    for (const MoveStep& step : moves.plan.steps) {
      for (const MovedPod& pod : step.pods) leaving_[pod.pod] = nullptr;
    }
  }

  void NoteRequests(const Resources& requests) {
    for (const auto& [name, amount] : requests) wanted_.insert(resources_.IndexOf(name));
  }

  void NoteNeeds(const Group& group) {
    NoteRequests(group.requests);
    for (const Share& share : group.shares) wanted_.insert(resources_.IndexOf(share.resource));
    for (const auto& [key, value] : group.node_selector) label_keys_.insert(key);
    for (const AffinityTerm& term : group.node_affinity) {
      for (const LabelRequirement& requirement : term) label_keys_.insert(requirement.key);
    }
    for (const Group& child : group.groups) NoteNeeds(child);
  }

  // The order matters: topologies choose labels, and plans start from the running pods.
  json::Text Build() {
    const json::Text topologies = Topologies();
    const json::Text nodes = Nodes();
    Items moves;
    Items steps;
    if (const auto& outcome = run_->moves) {
      moves = {Outline(GoalBranch(*outcome)), Outline(FreeBranch(*outcome))};
      for (std::size_t i = 0; i < outcome->plan.steps.size(); ++i)
        steps.push_back(StepEntry(outcome->plan.steps[i], StepName(outcome->plan.steps, i)));
    }
    Items gangs;
    for (const Outcome& outcome : run_->outcomes) gangs.push_back(GangEntry(outcome));
    Items holds;
    for (const Hold& hold : run_->cluster.holds) {
      if (hold.until > run_->cluster.now.value_or(absl::UnixEpoch()))
        holds.push_back(HoldEntry(hold));
    }
    Items capacities;
    for (const Capacity& capacity : run_->capacities)
      capacities.push_back(Outline(CapacityTree(capacity).WithName()));
    Items pools;
    for (const PoolUsage& pool : run_->pools.value_or(std::vector<PoolUsage>()))
      pools.push_back(Outline(PoolBranch(pool)));
    Items wanted;
    for (const std::size_t resource : wanted_) wanted.push_back(std::to_string(resource));
    const json::Text barring_taints = BarringTaints(nullptr);
    return json::Object({{"barringTaints", barring_taints},
                         {"capacities", json::List(capacities)},
                         {"gangs", json::List(gangs)},
                         {"holds", json::List(holds)},
                         {"labels", json::List(labels_.values())},
                         {"moves", json::List(moves)},
                         {"nodes", nodes},
                         {"pools", json::List(pools)},
                         {"resources", json::Strings(resources_.values())},
                         {"steps", json::List(steps)},
                         {"taintSets", json::List(taint_sets_.values())},
                         {"taints", json::Strings(taints_.values())},

                         {"topologies", topologies},
                         {"wanted", json::List(wanted)},
                         {"warnings", json::Strings(SumUpWarnings(run_->warnings))}});
  }

  json::Text Topologies() {
    if (!run_->cluster.topologies) return json::List({});
    Items list;
    for (const Topology& topology : *run_->cluster.topologies) {
      Items levels;
      for (const Level& level : topology.levels) {
        if (level.key == kHostnameKey) break;
        label_keys_.insert(level.key);
        levels.push_back(
            json::Object({{"key", json::String(level.key)}, {"name", json::String(level.name)}}));
      }
      list.push_back(
          json::Object({{"levels", json::List(levels)}, {"name", json::String(topology.name)}}));
    }
    return json::List(list);
  }

  json::Text Nodes() {
    std::vector<Amounts> used(usage_.size());
    for (const Pod& pod : run_->cluster.pods) {
      const auto node = node_indexes_.find(pod.node);
      if (node == node_indexes_.end() || pod.state == PodState::kDone) continue;
      usage_[node->second].Arrive(pod, used[node->second]);
      if (const auto victim = leaving_.find(pod.name); victim != leaving_.end())
        victim->second = &pod;
    }
    Items list;
    for (std::size_t i = 0; i < used.size(); ++i)
      list.push_back(NodeEntry(run_->cluster.nodes[i], usage_[i].Totals(), std::move(used[i])));
    return json::List(list);
  }

  json::Text NodeEntry(const Node& node, const Amounts& totals, Amounts used) {
    for (const auto& [name, amount] : node.used) used[name] += static_cast<double>(amount);
    Items labels;
    for (const auto& [key, value] : node.labels) {
      if (label_keys_.contains(key))
        labels.push_back(std::to_string(labels_.IndexOf(json::Strings({key, value}))));
    }
    Items taints;
    for (const Taint& taint : node.taints) {
      const std::size_t index = taints_.IndexOf(SpellTaint(taint));
      taints.push_back(std::to_string(index));
      if (taint.effect != TaintEffect::kPreferNoSchedule) hard_taints_.emplace(index, &taint);
      if (IsExtendedResource(taint.key) && node.allocatable.contains(taint.key))
        accelerator_taints_.insert(index);
    }
    return json::Object({{"cordoned", node.unschedulable ? json::Bool(true) : ""},
                         {"labels", json::List(labels)},
                         {"limitsPods", node.allocatable.contains("pods") ? json::Bool(true) : ""},
                         {"name", json::String(node.name)},
                         {"pool", node.pool.empty() ? "" : json::String(node.pool)},
                         {"taints", taints.empty() ? "" : json::List(taints)},
                         {"total", Pairs(totals)},
                         {"used", Pairs(used)}});
  }

  json::Text GangEntry(const Outcome& outcome) {
    const Plan& plan = outcome.plan;
    const Group& root = outcome.gang.request.gang.root;
    const std::string* topology = TopologyOf(root);
    Items misses;
    for (const NearMiss& miss : run_->pools ? NearestMiss(plan.blocker) : outcome.near_misses) {
      misses.push_back(json::Object({{"domain", json::String(miss.domain)},
                                     {"level", json::String(miss.level)},
                                     {"nodes", NodeIndexes(miss.nodes)},
                                     {"text", json::String(WordNearMiss(miss))}}));
    }
    Branch tree = trees_.Of(outcome).tree;
    if (plan.verdict != Verdict::kPlaced) tree.text = WordReason(plan).summary;
    return json::Object({{"barringTaints", BarringTaints(&root)},
                         {"changes", ChangeEntries(ChangesOf(root, plan))},
                         {"hold", plan.hold ? HoldEntry(*plan.hold) : ""},
                         {"misses", json::List(misses)},
                         {"name", json::String(plan.gang)},
                         {"outline", Outline(tree)},

                         {"topology", json::String(topology != nullptr ? *topology : "")},
                         {"verdict", json::String(Name(plan.verdict))}});
  }

  // A step has a turn on the page, as a gang has.
  json::Text StepEntry(const MoveStep& step, const std::string& name) {
    std::map<std::size_t, Change> changes;
    for (const MovedPod& move : step.pods) {
      const std::size_t from = node_indexes_.at(move.from);
      changes[from].departures.push_back(
          json::String(fmt::format("{} to {}, in {}", move.pod, move.to, name)));
      usage_[from].Leave(*leaving_.at(move.pod), changes[from].freed);
    }
    for (const MovedPod& move : step.pods) {
      const std::size_t to = node_indexes_.at(move.to);
      changes[to].arrivals.push_back(
          json::String(fmt::format("{} from {}, in {}", move.pod, move.from, name)));
      Pod pod = *leaving_.at(move.pod);
      pod.devices = move.devices;
      usage_[to].Arrive(pod, changes[to].added);
    }
    return json::Object({{"barringTaints", BarringTaints(nullptr)},
                         {"changes", ChangeEntries(changes)},
                         {"misses", json::List({})},
                         {"name", json::String(name)},
                         {"outline", Outline(StepBranch(step))},
                         {"topology", json::String("")}});
  }

  // Returns the index of the set of taints that keep all of a gang's pods off a node. Without a
  // gang, only the accelerators' own taints are tolerated.
  json::Text BarringTaints(const Group* root) {
    Items set;
    for (const auto& [index, taint] : hard_taints_) {
      if (root != nullptr ? !AnyLeafTolerates(*root, *taint) : !accelerator_taints_.contains(index))
        set.push_back(std::to_string(index));
    }
    return std::to_string(taint_sets_.IndexOf(json::List(set)));
  }

  [[nodiscard]] json::Text Outline(const Branch& branch) const {
    Items children;
    for (const Branch& child : branch.children) children.push_back(Outline(child));
    Items routes;
    for (const auto& [from, to] : branch.routes) routes.push_back(NodeIndexes({from, to}));
    return json::Object({{"children", children.empty() ? "" : json::List(children)},
                         {"nodes", branch.nodes.empty() ? "" : NodeIndexes(branch.nodes)},
                         {"routes", routes.empty() ? "" : json::List(routes)},
                         {"series", branch.series.empty() ? "" : json::String(branch.series)},
                         {"text", json::String(branch.text)}});
  }

  std::map<std::size_t, Change> ChangesOf(const Group& root, const Plan& plan) {
    std::map<std::size_t, Change> changes;
    for (const Eviction& eviction : plan.evictions) {
      const auto node = node_indexes_.find(eviction.node);
      if (node == node_indexes_.end()) continue;
      Change& change = changes[node->second];
      change.victims.push_back(json::String(trees_.victims().OnItsNode(eviction, plan.gang)));
      if (const Pod* victim = std::exchange(leaving_.at(eviction.pod), nullptr))
        usage_[node->second].Leave(*victim, change.freed);
    }
    for (const PlacedPod& pod : plan.pods) {
      const std::size_t node = node_indexes_.at(pod.node);
      ++changes[node].groups[pod.group];
      usage_[node].Arrive(AsRunning(pod, root), changes[node].added);
    }
    return changes;
  }

  json::Text ChangeEntries(const std::map<std::size_t, Change>& changes) {
    const auto unless_empty = [](const Items& items) {
      return items.empty() ? "" : json::List(items);
    };
    Items list;
    for (const auto& [node, change] : changes) {
      Items groups;
      for (const auto& [path, pods] : change.groups)
        groups.push_back(
            json::Object({{"path", json::String(path)}, {"pods", std::to_string(pods)}}));
      list.push_back(json::Object({{"added", Pairs(change.added)},
                                   {"arrivals", unless_empty(change.arrivals)},
                                   {"departures", unless_empty(change.departures)},
                                   {"freed", Pairs(change.freed)},
                                   {"groups", json::List(groups)},
                                   {"node", std::to_string(node)},
                                   {"victims", json::List(change.victims)}}));
    }
    return json::List(list);
  }

  [[nodiscard]] json::Text HoldEntry(const Hold& hold) const {
    return json::Object({{"gang", json::String(hold.gang)},
                         {"nodes", NodeIndexes(hold.nodes)},
                         {"until", json::String(WordTime(hold.until))}});
  }

  [[nodiscard]] json::Text NodeIndexes(const std::vector<std::string>& names) const {
    Items list;
    for (const std::string& name : names) {
      if (const auto node = node_indexes_.find(name); node != node_indexes_.end())
        list.push_back(std::to_string(node->second));
    }
    return json::List(list);
  }

  json::Text Pairs(const Amounts& amounts) {
    Items list;
    for (const auto& [name, amount] : amounts) {
      if (amount > 0)
        list.push_back(
            json::List({std::to_string(resources_.IndexOf(name)), json::Number(amount)}));
    }
    return json::List(list);
  }

  const Run* run_;
  OutcomeTrees trees_;
  std::unordered_map<std::string_view, std::size_t> node_indexes_;
  std::vector<NodeUsage> usage_;  // by node
  std::unordered_map<std::string_view, const Pod*>
      leaving_;                       // victims and moved pods; null unless it holds resources
  std::set<std::string> label_keys_;  // those that placement reads; a real node has many more
  std::set<std::size_t> wanted_;
  Table resources_;
  Table labels_;  // as JSON: a list of the key and the value
  Table taints_;
  std::map<std::size_t, const Taint*> hard_taints_;  // those that bar pods, by index in `taints_`
  std::set<std::size_t> accelerator_taints_;         // those whose key is a resource of their node
  Table taint_sets_;                                 // as JSON: a list of indexes in `taints_`
};

}  // namespace

std::string HtmlReport(const Run& run) {
  const json::Text data = PageData::Of(run);
  // Only "<" can end a script element or open a comment in it.
  return std::string(kTemplate).replace(kTemplate.find(kDataSlot), kDataSlot.size(),
                                        absl::StrReplaceAll(data, {{"<", "\\u003c"}}));
}

}  // namespace gangfit::cli
