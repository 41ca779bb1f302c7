// Turns a run into the JSON that page/data.js describes, and puts that in the page.
#include "examples/cli/page.h"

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

#include "absl/strings/str_replace.h"
#include "absl/time/time.h"
#include "examples/cli/branch.h"
#include "examples/cli/capacity_table.h"
#include "examples/cli/node_usage.h"
#include "examples/cli/plan.h"
#include "gangfit/advice.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "gangfit/plan.h"
#include "nlohmann/json.hpp"

namespace gangfit::cli {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kTemplate =
#include "page_template.inc"
    ;
constexpr std::string_view kDataSlot = "@DATA@";

// Numbers values as they come, so that the page has each only once.
template <typename Value>
class Table {
 public:
  std::size_t IndexOf(const Value& value) {
    const auto [entry, added] = indexes_.try_emplace(value, values_.size());
    if (added) values_.push_back(value);
    return entry->second;
  }
  [[nodiscard]] const std::vector<Value>& values() const { return values_; }

 private:
  std::map<Value, std::size_t> indexes_;
  std::vector<Value> values_;
};

// The leaf at a path such as "decode[2]/worker".
const Group& LeafAt(const Group& group, std::string_view path) {
  const std::string_view step = path.substr(0, path.find('/'));
  for (const Group& child : group.groups) {
    if (child.name == step.substr(0, step.find('[')))
      return LeafAt(child, path.substr(std::min(step.size() + 1, path.size())));
  }
  return group;
}

// The topology of the first group that names one or has a level. Null if none does.
const std::string* TopologyOf(const Group& group) {
  if (!group.topology.empty() || !group.required.empty() || !group.preferred.empty())
    return &group.topology;
  for (const Group& child : group.groups) {
    if (const std::string* name = TopologyOf(child)) return name;
  }
  return nullptr;
}

std::string_view EffectName(TaintEffect effect) {
  if (effect == TaintEffect::kNoSchedule) return "NoSchedule";
  return effect == TaintEffect::kNoExecute ? "NoExecute" : "PreferNoSchedule";
}

// A round does not explain its gangs, so all that it has is the blocker, which names no nodes.
std::vector<NearMiss> NearestMiss(const Blocker& blocker) {
  if (blocker.domain.empty() || blocker.fitting == 0 || blocker.fitting >= blocker.needed)
    return {};
  return {{blocker.group, blocker.level, blocker.domain, blocker.needed, blocker.fitting}};
}

Json Outline(const Branch& branch) {
  Json children = Json::array();
  for (const Branch& child : branch.children) children.push_back(Outline(child));
  return {{"text", branch.text}, {"children", std::move(children)}};
}

class PageData {
 public:
  static Json Of(const Run& run) { return PageData(run).Build(); }

 private:
  // What one plan does to one node.
  struct Change {
    std::map<std::string, std::int64_t> groups;  // new pods, by the path of their leaf
    Json victims = Json::array();
    Amounts added;
    Amounts freed;
  };

  explicit PageData(const Run& run) : run_(&run) {
    for (const Node& node : run.cluster.nodes) {
      node_indexes_.emplace(node.name, usage_.size());
      usage_.emplace_back(node);
    }
    for (const Outcome& outcome : run.outcomes) {
      NoteNeeds(outcome.gang.request.gang.root);
      for (const Eviction& eviction : outcome.plan.evictions) victims_[eviction.pod] = nullptr;
    }
    for (const Capacity& capacity : run.capacities) {
      for (const LeafCapacity& leaf : capacity.leaves) NoteRequests(leaf.requests);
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
  Json Build() {
    Json data = {{"warnings", run_->warnings}, {"wanted", wanted_}};
    data["topologies"] = Topologies();
    data["nodes"] = Nodes();
    data["gangs"] = data["holds"] = data["capacities"] = Json::array();
    for (const Outcome& outcome : run_->outcomes) data["gangs"].push_back(GangEntry(outcome));
    for (const Hold& hold : run_->cluster.holds) {
      if (hold.until > run_->cluster.now.value_or(absl::UnixEpoch()))
        data["holds"].push_back(HoldEntry(hold));
    }
    for (const Capacity& capacity : run_->capacities)
      data["capacities"].push_back(Outline(CapacityBranch(capacity)));
    data["resources"] = resources_.values();
    data["labels"] = labels_.values();
    data["taints"] = taints_.values();
    return data;
  }

  Json Topologies() {
    Json list = Json::array();
    for (const Topology& topology : run_->cluster.topologies.value_or(std::vector<Topology>())) {
      Json levels = Json::array();
      for (const Level& level : topology.levels) {
        if (level.key == kHostnameKey) break;
        label_keys_.insert(level.key);
        levels.push_back({{"name", level.name}, {"key", level.key}});
      }
      list.push_back({{"name", topology.name}, {"levels", std::move(levels)}});
    }
    return list;
  }

  Json Nodes() {
    std::vector<Amounts> used(usage_.size());
    for (const Pod& pod : run_->cluster.pods) {
      const auto node = node_indexes_.find(pod.node);
      if (node == node_indexes_.end() || pod.state == PodState::kDone) continue;
      usage_[node->second].Arrive(pod, used[node->second]);
      if (const auto victim = victims_.find(pod.name); victim != victims_.end())
        victim->second = &pod;
    }
    Json list = Json::array();
    for (std::size_t i = 0; i < used.size(); ++i)
      list.push_back(NodeEntry(run_->cluster.nodes[i], usage_[i].Totals(), std::move(used[i])));
    return list;
  }

  Json NodeEntry(const Node& node, const Amounts& totals, Amounts used) {
    for (const auto& [name, amount] : node.used) used[name] += static_cast<double>(amount);
    Json entry = {{"name", node.name},
                  {"total", Pairs(totals)},
                  {"used", Pairs(used)},
                  {"labels", Json::array()}};
    for (const auto& [key, value] : node.labels) {
      if (label_keys_.contains(key)) entry["labels"].push_back(labels_.IndexOf({key, value}));
    }
    for (const Taint& taint : node.taints) {
      entry["taints"].push_back(taints_.IndexOf(taint.key + (taint.value.empty() ? "" : "=") +
                                                taint.value + ":" +
                                                std::string(EffectName(taint.effect))));
    }
    if (node.unschedulable) entry["cordoned"] = true;
    if (!node.pool.empty()) entry["pool"] = node.pool;
    return entry;
  }

  Json GangEntry(const Outcome& outcome) {
    const Plan& plan = outcome.plan;
    const Group& root = outcome.gang.request.gang.root;
    const std::string* topology = TopologyOf(root);
    Json entry = {{"name", plan.gang},
                  {"verdict", Name(plan.verdict)},
                  {"reason", Name(plan.reason)},
                  {"message", plan.message},
                  {"optimal", plan.optimal},
                  {"score", plan.score},
                  {"lacking", plan.lacking},
                  {"guest", plan.guest},
                  {"pool", outcome.pool},
                  {"ignored", outcome.gang.ignored},
                  {"topology", topology != nullptr ? *topology : ""},
                  {"changes", ChangeEntries(root, plan)}};
    entry["misses"] = entry["remedies"] = Json::array();
    for (const NearMiss& miss : run_->pools ? NearestMiss(plan.blocker) : outcome.near_misses) {
      entry["misses"].push_back({{"level", miss.level},
                                 {"domain", miss.domain},
                                 {"needed", miss.needed},
                                 {"fitting", miss.fitting},
                                 {"nodes", NodeIndexes(miss.nodes)}});
    }
    for (const Remedy& remedy : outcome.remedies) entry["remedies"].push_back(remedy.message);
    if (plan.hold) entry["hold"] = HoldEntry(*plan.hold);
    return entry;
  }

  Json ChangeEntries(const Group& root, const Plan& plan) {
    std::map<std::size_t, Change> changes;
    for (const Eviction& eviction : plan.evictions) {
      const auto node = node_indexes_.find(eviction.node);
      if (node == node_indexes_.end()) continue;
      Change& change = changes[node->second];
      change.victims.push_back({{"pod", eviction.pod}, {"reason", Name(eviction.reason)}});
      if (const Pod* victim = std::exchange(victims_.at(eviction.pod), nullptr))
        usage_[node->second].Leave(*victim, change.freed);
    }
    for (const PlacedPod& pod : plan.pods) {
      const std::size_t node = node_indexes_.at(pod.node);
      const Group& leaf = LeafAt(root, pod.group);
      ++changes[node].groups[pod.group];
      usage_[node].Arrive(
          {.requests = leaf.requests, .devices = pod.devices, .shares = leaf.shares},
          changes[node].added);
    }
    Json list = Json::array();
    for (const auto& [node, change] : changes) {
      Json groups = Json::array();
      for (const auto& [path, pods] : change.groups)
        groups.push_back({{"path", path}, {"pods", pods}});
      list.push_back({{"node", node},
                      {"groups", std::move(groups)},
                      {"victims", change.victims},
                      {"added", Pairs(change.added)},
                      {"freed", Pairs(change.freed)}});
    }
    return list;
  }

  [[nodiscard]] Json HoldEntry(const Hold& hold) const {
    return {{"gang", hold.gang},
            {"nodes", NodeIndexes(hold.nodes)},
            {"until", absl::FormatTime("%Y-%m-%dT%H:%M:%E*SZ", hold.until, absl::UTCTimeZone())}};
  }

  [[nodiscard]] Json NodeIndexes(const std::vector<std::string>& names) const {
    Json list = Json::array();
    for (const std::string& name : names) {
      if (const auto node = node_indexes_.find(name); node != node_indexes_.end())
        list.push_back(node->second);
    }
    return list;
  }

  Json Pairs(const Amounts& amounts) {
    Json list = Json::array();
    for (const auto& [name, amount] : amounts) {
      if (amount > 0) list.push_back(Json::array({resources_.IndexOf(name), amount}));
    }
    return list;
  }

  const Run* run_;
  std::unordered_map<std::string_view, std::size_t> node_indexes_;
  std::vector<NodeUsage> usage_;                              // by node
  std::unordered_map<std::string_view, const Pod*> victims_;  // null unless it holds resources
  std::set<std::string> label_keys_;  // those that placement reads; a real node has many more
  std::set<std::size_t> wanted_;
  Table<std::string> resources_;
  Table<std::pair<std::string, std::string>> labels_;
  Table<std::string> taints_;
};

}  // namespace

std::string HtmlReport(const Run& run) {
  const std::string json =
      PageData::Of(run).dump(-1, ' ', /*ensure_ascii=*/true, Json::error_handler_t::replace);
  // Only "<" can end a script element or open a comment in it.
  return std::string(kTemplate).replace(kTemplate.find(kDataSlot), kDataSlot.size(),
                                        absl::StrReplaceAll(json, {{"<", "\\u003c"}}));
}

}  // namespace gangfit::cli
