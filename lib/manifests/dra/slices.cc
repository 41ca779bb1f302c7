#include "lib/manifests/dra/slices.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <unordered_map>

#include "gangfit/detail/base/format.h"
#include "gangfit/limits.h"
#include "gangfit/quantity.h"
#include "lib/manifests/common/node_rules.h"
#include "lib/manifests/fields/pod_spec.h"

namespace gangfit::manifests {
namespace {

DeviceFacts ReadFacts(const std::string& driver, const Field& body) {
  using Type = DeviceFacts::Type;
  DeviceFacts facts{driver, body["allowMultipleAllocations"].Bool().value_or(false)};
  for (const Field& attribute : body["attributes"].Members()) {
    DeviceFacts::Fact& fact = facts.attributes[facts.FullName(std::string(attribute.key()))];
    if (attribute["string"]) fact = {Type::kString, attribute["string"].Text()};
    if (attribute["version"]) fact = {Type::kVersion, attribute["version"].Text()};
    if (const auto number = attribute["int"].Integer(INT64_MIN, INT64_MAX))
      fact = {Type::kInt, std::to_string(*number)};
    if (const auto truth = attribute["bool"].Bool())
      fact = {Type::kBool, *truth ? "true" : "false"};
  }
  for (const Field& amount : body["capacity"].Members())
    facts.capacity[facts.FullName(std::string(amount.key()))] = {Type::kQuantity,
                                                                 amount["value"].Text()};
  return facts;
}

// Amounts are kept in thousandths, since a counter may be a fraction.
void ReadCounters(const std::string& set, const Field& counters, Rounding rounding,
                  Resources& into) {
  for (const Field& counter : counters.Members()) {
    const auto amount = ParseQuantity("cpu", counter["value"].Required().TextView(), rounding);
    if (!amount.ok()) counter.Refuse(amount.status());
    into[detail::Format("{}/{}", set, counter.key())] = amount.value_or(0);
  }
}

// Finds the nodes that reach a device. Most that are not tied to one have the terms of the one
// before.
class NodeFinder {
 public:
  explicit NodeFinder(const std::vector<Node>& nodes) : nodes_(&nodes) {
    for (std::size_t i = 0; i < nodes.size(); ++i) positions_.emplace(nodes[i].name, i);
  }

  std::vector<std::size_t> Reaching(const SliceDevice& entry) {
    if (!entry.node_name.empty()) {
      const auto found = positions_.find(entry.node_name);
      return found == positions_.end() ? std::vector<std::size_t>() : std::vector{found->second};
    }
    if (rules_ && terms_ == entry.node_terms) return reaching_;
    if (!rules_) rules_.emplace(*nodes_);
    terms_ = entry.node_terms;
    reaching_.clear();
    for (const std::string& name : rules_->Meeting(terms_))
      reaching_.push_back(positions_.at(name));
    return reaching_;
  }

 private:
  const std::vector<Node>* nodes_;
  std::unordered_map<std::string_view, std::size_t> positions_;
  std::optional<NodeRules> rules_;
  std::vector<AffinityTerm> terms_;
  std::vector<std::size_t> reaching_;
};

}  // namespace

std::optional<Taint> ReadDeviceTaint(const Field& taint) {
  const std::string_view effect = taint["effect"].TextView();
  if (effect != "NoSchedule" && effect != "NoExecute") return std::nullopt;
  return Taint{taint["key"].Required().Text(), taint["value"].Text(),
               effect == "NoSchedule" ? TaintEffect::kNoSchedule : TaintEffect::kNoExecute};
}

void ResourceSlices::Read(const Field& spec) {
  const Field header = spec["pool"].Required();
  const PoolName name{spec["driver"].Required().Text(), header["name"].Required().Text()};
  Pool& pool = pools_[name];
  const std::int64_t generation = header["generation"].Integer().value_or(0);
  if (generation > pool.generation)
    pool = {generation, header["resourceSliceCount"].Integer().value_or(1), spec.origin()};
  if (generation < pool.generation) return;
  --pool.missing;
  const auto set_name = [&](const Field& set) {
    return detail::Format("{}/{}/{}", name.first, name.second, set.Text());
  };
  for (const Field& set : spec["sharedCounters"].Items())
    ReadCounters(set_name(set["name"]), set["counters"], Rounding::kDown, pool.counters);
  for (const Field& item : spec["devices"].Items()) {
    const Field body = item["basic"] ? item["basic"] : item;  // v1beta1 has one more level
    const Field where = body["nodeName"] || body["nodeSelector"] || body["allNodes"] ? body : spec;
    SliceDevice entry{.facts = ReadFacts(name.first, body),
                      .node_name = where["nodeName"].Text(),
                      .node_terms = ReadNodeSelector(where["nodeSelector"])};
    if (entry.node_name.empty() && entry.node_terms.empty() &&
        !where["allNodes"].Bool().value_or(false))
      item.Refuse("needs nodeName, nodeSelector or allNodes, here or on its slice");
    for (const Field& each : body["taints"].Items()) {
      if (const std::optional<Taint> taint = ReadDeviceTaint(each))
        entry.device.taints.push_back(*taint);
    }
    for (const Field& set : body["consumesCounters"].Items())
      ReadCounters(set_name(set["counterSet"]), set["counters"], Rounding::kUp,
                   entry.device.consumes);
    pool.devices.emplace_back(item["name"].Required().Text(), std::move(entry));
  }
}

std::string ResourceSlices::FaultOf(const Pool& pool) {
  if (pool.missing > 0) return detail::Format("lacks {} of its slices", pool.missing);
  std::set<std::string_view> names;
  for (const auto& [name, entry] : pool.devices) {
    if (!names.insert(name).second) return detail::Format(R"(lists "{}" twice)", name);
  }
  return "";
}

void ResourceSlices::FindUnread(Pool& pool) {
  std::map<std::string_view, std::set<std::size_t>> nodes;  // by counter
  for (const auto& [name, entry] : pool.devices) {
    for (const auto& [counter, amount] : entry.device.consumes)
      nodes[counter].insert(entry.nodes.begin(), entry.nodes.end());
  }
  for (auto& [name, entry] : pool.devices) {
    if (entry.facts.allows_several_claims) entry.unread = "devices that allow several allocations";
    for (const auto& [counter, amount] : entry.device.consumes) {
      if (nodes[counter].size() > 1) entry.unread = "counters that several nodes share";
      if (!pool.counters.contains(counter)) entry.unread = "the missing counter " + counter;
    }
  }
}

void ResourceSlices::Locate(Collection& out) {
  std::erase_if(pools_, [&](const auto& entry) {
    const auto& [name, pool] = entry;
    const std::string fault = FaultOf(pool);
    if (fault.empty()) return false;
    out.warnings.push_back(detail::Format(R"({}: pool "{}" of {} {}, so it is left out)",
                                          pool.origin.ToString(), name.second, name.first, fault));
    pool_left_out_ = name.second;
    return true;
  });
  if (pools_.empty()) return;
  NodeFinder finder(out.nodes.values);
  ForEach([&](const PoolName& /*pool*/, const std::string& /*name*/, SliceDevice& entry) {
    entry.nodes = finder.Reaching(entry);
  });
  for (auto& [name, pool] : pools_) FindUnread(pool);

  std::vector<std::set<std::string_view>> ids(out.nodes.values.size());
  for (std::size_t node = 0; node < ids.size(); ++node) {
    for (const Device& device : out.nodes.values[node].devices) ids[node].insert(device.id);
  }
  ForEach([&](const PoolName& pool, const std::string& name, SliceDevice& entry) {
    Device& device = entry.device;
    device.remote = entry.nodes.size() > 1;
    const bool is_taken = entry.nodes.size() == 1 && ids[entry.nodes.front()].contains(name);
    device.id = device.remote || is_taken
                    ? detail::Format("{}/{}/{}", pool.first, pool.second, name)
                    : name;
    for (const std::size_t node : entry.nodes) {
      if (std::ssize(ids[node]) >= limits::kNodeDevices)
        entry.unread =
            detail::Format("the devices of a node past the first {}", limits::kNodeDevices);
      if (entry.unread.empty() && !ids[node].insert(device.id).second)
        entry.unread = "the repeated device " + device.id;
    }
  });
}

void ResourceSlices::List(Collection& out) const {
  for (const auto& [pool_name, pool] : pools_) {
    for (const auto& [name, entry] : pool.devices) {
      for (std::size_t i = 0; i < entry.nodes.size() && entry.unread.empty(); ++i) {
        Node& node = out.nodes.values[entry.nodes[i]];
        node.devices.push_back(entry.device);
        for (const auto& [counter, amount] : entry.device.consumes)
          node.counters[counter] = pool.counters.at(counter);
      }
    }
  }
}

void ResourceSlices::Withhold(const PoolName& pool, SliceDevice& entry) {
  Resources& counters = pools_.at(pool).counters;
  for (const auto& [name, amount] : std::exchange(entry.device.consumes, {})) {
    if (const auto left = counters.find(name); left != counters.end())
      left->second -= std::min(left->second, amount);
  }
}

bool ResourceSlices::HasDriver(const std::string& driver) const {
  const auto pool = pools_.lower_bound({driver, ""});
  return pool != pools_.end() && pool->first.first == driver;
}

SliceDevice* ResourceSlices::Find(const PoolName& pool, const std::string& name) {
  const auto found = pools_.find(pool);
  if (found == pools_.end()) return nullptr;
  for (auto& [each, entry] : found->second.devices) {
    if (each == name) return &entry;
  }
  return nullptr;
}

}  // namespace gangfit::manifests
