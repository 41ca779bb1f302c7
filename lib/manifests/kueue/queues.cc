#include "lib/manifests/kueue/queues.h"

#include <optional>
#include <string>

#include "gangfit/detail/base/format.h"
#include "lib/manifests/common/node_rules.h"
#include "lib/manifests/fields/selectors.h"

namespace gangfit::manifests {
namespace {

std::optional<double> ReadAmount(const std::string& resource, const Field& field) {
  if (!field) return std::nullopt;
  const absl::StatusOr<std::int64_t> amount =
      ParseQuantity(resource, field.TextView(), Rounding::kDown);
  if (!amount.ok()) field.Refuse(amount.status());
  return static_cast<double>(amount.value_or(0));
}

bool IsStopped(const Field& spec) { return spec["stopPolicy"].TextView().starts_with("Hold"); }

void ReadQuotas(const Object& object, const Field& spec, QuotaHolder& holder, Accounts& accounts) {
  for (const Field& group : spec["resourceGroups"].Items()) {
    QuotaHolder::ResourceGroup& read =
        holder.groups.emplace_back(QuotaHolder::ResourceGroup{group["coveredResources"].Texts()});
    for (const Field& flavor : group["flavors"].Items()) {
      const std::string& name = read.flavors.emplace_back(flavor["name"].Required().Text());
      for (const Field& quota : flavor["resources"].Items()) {
        const std::string resource = quota["name"].Required().Text();
        holder.accounts[{name, resource}] = accounts.Add(
            {.title = detail::Format("{} {} in flavor {}", object.kind, object.name, name),
             .resource = resource,
             .quota = ReadAmount(resource, quota["nominalQuota"]).value_or(0),
             .borrowing_limit = ReadAmount(resource, quota["borrowingLimit"]),
             .lending_limit = ReadAmount(resource, quota["lendingLimit"])});
      }
    }
  }
}

QuotaHolder ReadHolder(const Object& object, const Field& root, Accounts& accounts) {
  const Field spec = root["spec"];
  QuotaHolder holder{.is_stopped = IsStopped(spec)};
  for (const char* key : {"cohort", "cohortName", "parentName"}) holder.cohort += spec[key].Text();
  if (spec["namespaceSelector"])
    holder.namespaces = ReadUncheckedSelector(spec["namespaceSelector"]);
  const auto allows = [&](const char* key) {
    return spec["preemption"][key] && spec["preemption"][key].TextView() != "Never";
  };
  holder.preempts_its_own = allows("withinClusterQueue");
  holder.preempts_in_cohort = allows("reclaimWithinCohort");
  ReadQuotas(object, spec, holder, accounts);
  for (const Field& flavor : root["status"]["flavorsReservation"].Items()) {
    holder.has_usage = true;
    for (const Field& use : flavor["resources"].Items()) {
      const auto account = holder.accounts.find({flavor["name"].Text(), use["name"].Text()});
      if (account != holder.accounts.end())
        accounts[account->second].used = ReadAmount(use["name"].Text(), use["total"]).value_or(0);
    }
  }
  return holder;
}

}  // namespace

bool ResourceFlavor::Suits(const Group& leaf) const {
  Group rules{.node_selector = leaf.node_selector,
              .node_affinity = leaf.node_affinity,
              .tolerations = leaf.tolerations};
  std::erase_if(rules.node_selector,
                [&](const auto& label) { return !labels.contains(label.first); });
  bool admits_all = false;
  for (AffinityTerm& term : rules.node_affinity) {
    std::erase_if(term, [&](const LabelRequirement& rule) { return !labels.contains(rule.key); });
    admits_all = admits_all || term.empty();
  }
  if (admits_all) rules.node_affinity.clear();
  AddNodeRules({}, tolerations, rules);
  return NodeRules({{.labels = labels, .taints = taints}}).Admitting(rules).front();
}

void KueueQueues::Read(const Object& object, const Field& root, Accounts& accounts) {
  const Field spec = root["spec"];
  if (object.kind == "ResourceFlavor") {
    flavors[object.name] = {spec["nodeLabels"].AsLabels(), spec["nodeTaints"].AsTaints(),
                            spec["tolerations"].AsTolerations(), spec["topologyName"].Text()};
  } else if (object.kind == "LocalQueue") {
    local_queues[object.Qualify(object.name)] = {spec["clusterQueue"].Text(), IsStopped(spec)};
  } else {
    (object.kind == "Cohort" ? cohorts : cluster_queues)[object.name] =
        ReadHolder(object, root, accounts);
  }
}

void KueueQueues::JoinCohorts(Accounts& accounts) {
  const auto join = [&](const QuotaHolder& holder) {
    for (const auto& [key, own] : holder.accounts) {
      AccountId child = own;
      for (std::string name = holder.cohort; !name.empty() && !accounts[child].parent;
           name = cohorts[name].cohort) {
        const auto [parent, added] = cohorts[name].accounts.try_emplace(key);
        if (added) parent->second = accounts.Add({"Cohort " + name, key.second});
        if (!accounts.SetParent(child, parent->second)) break;
        child = parent->second;
      }
    }
  };
  for (const auto& [name, queue] : cluster_queues) join(queue);
  for (const auto& [name, cohort] : cohorts) join(cohort);
}

void KueueQueues::AddUse(const std::string& queue, const std::string& flavor,
                         const std::string& resource, double amount, Accounts& accounts) const {
  const auto holder = cluster_queues.find(queue);
  if (holder == cluster_queues.end() || holder->second.has_usage) return;
  if (const auto account = holder->second.accounts.find({flavor, resource});
      account != holder->second.accounts.end())
    accounts[account->second].used += amount;
}

}  // namespace gangfit::manifests
