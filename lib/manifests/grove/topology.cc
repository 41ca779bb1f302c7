#include "lib/manifests/grove/topology.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/common/topologies.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {
namespace {

constexpr std::array<std::string_view, 7> kFirstDesignOrder = {
    "region", "zone", "datacenter", "block", "rack", "host", "numa"};
constexpr std::size_t kLongestName = 63;

std::size_t FirstDesignRank(std::string_view domain) {
  return static_cast<std::size_t>(
      std::find(kFirstDesignOrder.begin(), kFirstDesignOrder.end(), domain) -
      kFirstDesignOrder.begin());
}

bool IsDomainName(std::string_view name) {
  return !name.empty() && name.size() <= kLongestName && name[0] >= 'a' &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-") == std::string_view::npos;
}

bool IsLevelKeyPart(std::string_view part) {
  const auto alphanumeric = [](char c) {
    return absl::ascii_isalnum(static_cast<unsigned char>(c));
  };
  const auto allowed = [&](char c) { return alphanumeric(c) || c == '-' || c == '_' || c == '.'; };
  return !part.empty() && alphanumeric(part.front()) && alphanumeric(part.back()) &&
         std::all_of(part.begin(), part.end(), allowed);
}

// By the pattern of Grove's schema, which is not that of a label's key.
bool IsLevelKey(std::string_view key) {
  const std::size_t slash = key.find('/');
  return key.size() <= kLongestName && IsLevelKeyPart(key.substr(0, slash)) &&
         (slash == std::string_view::npos || IsLevelKeyPart(key.substr(slash + 1)));
}

void PreferEverywhere(const std::string& level, Group& group) {
  group.preferred = level;
  for (Group& child : group.groups) PreferEverywhere(level, child);
}

}  // namespace

std::vector<Level> ReadGroveLevels(const Field& list, bool first_design) {
  std::vector<Level> levels;
  std::set<std::string> domains;
  std::set<std::string> keys;
  for (const Field& item : list.Required().Items()) {
    item.AllowOnly({"domain", "key"});
    const Field domain = item["domain"].Required();
    const Field key = item["key"].Required();
    const Level& level = levels.emplace_back(Level{.name = domain.Text(), .key = key.Text()});
    const auto check = [](bool is_valid, const Field& field, std::string_view cause) {
      if (!is_valid) field.Refuse("\"{}\" {}", field.Text(), cause);
    };
    check(!first_design || FirstDesignRank(level.name) < kFirstDesignOrder.size(), domain,
          "is not region, zone, datacenter, block, rack, host or numa; other domains need a "
          "ClusterTopologyBinding");
    check(IsDomainName(level.name), domain,
          "is not a domain: a lower-case letter, then up to 62 of those, digits and dashes");
    check(IsLevelKey(level.key), key, "is not a label key of at most 63 characters");
    check(domains.insert(level.name).second, domain, "is repeated");
    check(keys.insert(level.key).second, key, "is repeated");
  }
  if (levels.empty()) list.Refuse("needs at least one level");
  if (first_design) {
    detail::StableSort(levels, [](const Level& a, const Level& b) {
      return FirstDesignRank(a.name) < FirstDesignRank(b.name);
    });
  }
  return levels;
}

void KeepAboveNuma(Workload& workload, Collection& out) {
  const Topology* const topology = FindTopology(out, workload.root().topology);
  ForEachGroup(workload.root(), [&](Group& group, const std::string& path) {
    const Topology* const own =
        group.topology.empty() ? topology : FindTopology(out, group.topology);
    const std::optional<std::size_t> level =
        own != nullptr ? FindLevel(*own, group.required) : std::nullopt;
    if (!level) return;
    const std::optional<std::size_t> host = FindLevel(*own, kHostnameKey);
    if (own->levels[*level].name != "numa" && (!host || *level <= *host)) return;
    workload.NoteRule(path, detail::Format("the level {} within a node", own->levels[*level].name));
    group.required = host ? own->levels[*host].name : "";
  });
}

TopologyScope ConstraintReader::Read(const Field& constraint, TopologyScope scope, Group& group) {
  if (!constraint) return scope;
  constraint.AllowOnly({"topologyName", "pack", "packDomain"});
  const Field pack = constraint["pack"];
  const Field pack_domain = constraint["packDomain"];
  pack.AllowOnly({"required", "preferred"});
  if (!pack && !pack_domain) constraint.Refuse("needs pack or packDomain");
  if (pack && !pack["required"] && !pack["preferred"]) pack.Refuse("needs required or preferred");
  if (pack_domain && pack["required"]) pack_domain.Refuse("cannot be set beside pack.required");
  if (!ChooseTopology(constraint, scope)) return scope;

  group.required = ReadDomain(pack_domain ? pack_domain : pack["required"], scope.required);
  group.preferred = ReadDomain(pack["preferred"], scope.preferred);
  if (!group.required.empty() && !group.preferred.empty() && scope.preferred < scope.required) {
    warnings_.push_back(pack["preferred"].Describe(
        detail::Format(R"("{}" is broader than the required "{}", so it adds nothing)",
                       group.preferred, group.required)));
  }
  return scope;
}

void ConstraintReader::Finish(Group& root, std::vector<std::string>& warnings) {
  warnings.insert(warnings.end(), warnings_.begin(), warnings_.end());
  const Topology* topology = chosen_ != nullptr ? chosen_ : Find(ImplicitTopology());
  if (topology == nullptr) return;
  root.topology = topology->name;
  if (first_design_->contains(topology->name)) PreferEverywhere(topology->levels.back().name, root);
}

const Topology* ConstraintReader::Find(const std::string& name) const {
  for (const Topology& topology : *topologies_) {
    if (topology.name == name) return &topology;
  }
  return nullptr;
}

// In the first design a workload names no topology, and the operator's own applies.
std::string ConstraintReader::ImplicitTopology() const {
  if (first_design_->size() == 1) return *first_design_->begin();
  return first_design_->contains("grove-topology") ? "grove-topology" : "";
}

bool ConstraintReader::ChooseTopology(const Field& constraint, TopologyScope& scope) {
  const Field name = constraint["topologyName"];
  if (!name.TextView().empty()) scope.topology = name.Text();
  if (scope.topology.empty()) scope.topology = ImplicitTopology();
  const Topology* topology = Find(scope.topology);
  if (topology == nullptr) topology = stand_in_;
  if (scope.topology.empty() && topology == nullptr) {
    name.Refuse("is neither set nor inherited, and no ClusterTopology in the input stands in");
  } else if (topology == nullptr) {
    name.Refuse(
        "the input has no topology \"{}\"; add `kubectl get clustertopologybindings -o "
        "yaml`, or give --levels",
        scope.topology);
  } else if (chosen_ != nullptr && chosen_ != topology) {
    name.Refuse(R"("{}" differs from "{}"; a PodCliqueSet has one topology)", topology->name,
                chosen_->name);
  } else {
    chosen_ = topology;
    return true;
  }
  return false;
}

std::string ConstraintReader::ReadDomain(const Field& domain, std::size_t& narrowest) const {
  if (!domain) return "";
  std::string name = domain.Text();
  std::string known;
  for (std::size_t i = 0; i < chosen_->levels.size(); ++i) {
    known.append(i == 0 ? "" : ", ").append(chosen_->levels[i].name);
    if (chosen_->levels[i].name != name) continue;
    if (i < narrowest) {
      domain.Refuse(R"("{}" is broader than its parent's "{}")", name,
                    chosen_->levels[narrowest].name);
    }
    narrowest = i;
    return name;
  }
  domain.Refuse(R"("{}" is not a domain of the topology "{}", which has {})", name, chosen_->name,
                known);
  return name;
}

}  // namespace gangfit::manifests
