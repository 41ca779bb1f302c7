#include "lib/manifests/kubernetes/resource_quotas.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "absl/strings/match.h"
#include "gangfit/detail/base/format.h"
#include "lib/manifests/common/paths.h"

namespace gangfit::manifests {
namespace {

// What one entry of a quota's `hard` counts of a pod.
struct Counted {
  std::string resource;
  bool is_limit = false;

  // Returns nothing for an entry that counts other objects.
  static std::optional<Counted> Of(std::string_view key) {
    if (key == "pods" || key == "count/pods") return Counted{"pods"};
    if (key.starts_with("limits."))
      return Counted{std::string(key.substr(key.find('.') + 1)), true};
    if (key.starts_with("requests.") && key != "requests.storage")
      return Counted{std::string(key.substr(key.find('.') + 1))};
    if (key == "cpu" || key == "memory" || key == "ephemeral-storage" ||
        key.starts_with("hugepages-"))
      return Counted{std::string(key)};
    return std::nullopt;
  }

  [[nodiscard]] double In(const Resources& amounts) const {
    if (resource == "pods") return 1;
    return amounts.contains(resource) ? static_cast<double>(amounts.at(resource)) : 0;
  }
};

// Returns the facts of a pod that a quota's scopes test, as labels.
PodLabels ScopesOf(const PodLabels& labels, const Resources& requests, bool has_deadline) {
  PodLabels scopes;
  if (const auto name = labels.Find(kPriorityClassKey)) scopes.Add("PriorityClass", *name);
  scopes.Add(has_deadline ? "Terminating" : "NotTerminating", "");
  const bool asks = Counted{"cpu"}.In(requests) > 0 || Counted{"memory"}.In(requests) > 0;
  scopes.Add(asks ? "NotBestEffort" : "BestEffort", "");
  return scopes;
}

bool CrossesNamespaces(const PodTerm& term) {
  return !term.is_port() && (!term.selector.namespaces.empty() || term.selector.namespace_selector);
}

class ResourceQuotaDialect final : public Dialect {
 public:
  [[nodiscard]] bool Reads(const Object& object) const override {
    return object.Is("", "ResourceQuota");
  }

  absl::Status Read(const Object& object, const Value& value, Collection& out) override {
    Document document = object.Open(value);
    const Field root = document.root();
    Quota quota{object.Qualify(object.name), ReadScopes(root["spec"])};
    for (const Field& hard : root["spec"]["hard"].Members()) {
      const std::optional<Counted> counted = Counted::Of(hard.key());
      quota.caps_claims = quota.caps_claims || hard.key().ends_with("persistentvolumeclaims") ||
                          hard.key().ends_with("requests.storage");
      quota.caps_devices =
          quota.caps_devices || hard.key().ends_with(".deviceclass.resource.k8s.io/devices");
      if (!counted) continue;
      const auto amount = [&](const Field& field) {
        const auto read = ParseQuantity(counted->resource, field.TextView(), Rounding::kDown);
        if (!read.ok()) field.Refuse(read.status());
        return static_cast<double>(read.value_or(0));
      };
      const Field used = root["status"]["used"][hard.key()];
      const AccountId account =
          out.around.accounts.Add({"ResourceQuota " + quota.name, std::string(hard.key()),
                                   amount(hard), used ? amount(used) : 0});
      quota.entries.push_back({*counted, account, static_cast<bool>(used)});
    }
    quotas_[object.name_space].push_back(std::move(quota));
    return document.status();
  }

  absl::Status AddQuotas(Collection& out) override {
    if (quotas_.empty()) return absl::OkStatus();
    ForEachPod(out, [&](const Member& pod) { AddUse(pod, out); });
    for (Workload& workload : out.workloads) {
      for (const auto& [path, leaf] : workload.leaves) {
        PodLabels labels = leaf.labels(CopyNumbersOf(path));
        if (!leaf.pod->is_created && !out.default_priority_class.empty())
          labels.Add(kPriorityClassKey, out.default_priority_class);
        PodLabels scopes = ScopesOf(labels, leaf.requests, leaf.pod->has_deadline);
        if (std::any_of(leaf.pod->terms.begin(), leaf.pod->terms.end(), CrossesNamespaces))
          scopes.Add("CrossNamespacePodAffinity", "");
        for (const Quota& quota : quotas_[workload.name_space]) {
          if (scopes.Matches(quota.scopes)) Charge(quota, path, leaf, workload);
        }
      }
    }
    return absl::OkStatus();
  }

 private:
  struct Entry {
    Counted counted;
    AccountId account = 0;
    bool has_status = false;
  };

  struct Quota {
    std::string name;
    AffinityTerm scopes;
    std::vector<Entry> entries;
    bool caps_claims = false;
    bool caps_devices = false;
    bool is_undercounted =
        false;  // it has no status, and counts something of pods that is not kept
  };

  static AffinityTerm ReadScopes(const Field& spec) {
    AffinityTerm scopes;
    for (const std::string& scope : spec["scopes"].Texts())
      scopes.push_back({scope, LabelOperator::kExists});
    for (const Field& rule : spec["scopeSelector"]["matchExpressions"].Items()) {
      const std::string_view op = rule["operator"].TextView();
      LabelRequirement& scope = scopes.emplace_back(LabelRequirement{
          rule["scopeName"].Text(), LabelOperator::kExists, rule["values"].Texts()});
      if (op == "In") scope.op = LabelOperator::kIn;
      if (op == "NotIn") scope.op = LabelOperator::kNotIn;
      if (op == "DoesNotExist") scope.op = LabelOperator::kDoesNotExist;
    }
    return scopes;
  }

  // A quota with no status is charged the pods that exist. Their limits count as their requests.
  void AddUse(const Member& pod, Collection& out) {
    if (pod.pod->state != PodState::kRunning || (pod.spec && !pod.spec->is_created)) return;
    const auto quotas = quotas_.find(pod.labels->Text(kNamespaceKey));
    if (quotas == quotas_.end()) return;
    const Resources& requests = pod.spec ? pod.spec->leaf.requests : pod.pod->requests;
    for (Quota& quota : quotas->second) {
      const bool is_in_scope =
          quota.scopes.empty() || ScopesOf(*pod.labels, requests, false).Matches(quota.scopes);
      const bool may_be_in_scope =
          std::any_of(quota.scopes.begin(), quota.scopes.end(), [](const LabelRequirement& scope) {
            return scope.key == "Terminating" || scope.key == "CrossNamespacePodAffinity";
          });
      for (const Entry& entry : quota.entries) {
        if (entry.has_status) continue;
        if (is_in_scope) out.around.accounts[entry.account].used += entry.counted.In(requests);
        // An extended resource's limit is always its request.
        const bool may_be_larger =
            entry.counted.is_limit && entry.counted.resource.find('/') == std::string::npos;
        quota.is_undercounted =
            quota.is_undercounted || (is_in_scope ? may_be_larger : may_be_in_scope);
      }
    }
  }

  static void Charge(const Quota& quota, const std::string& path, const Workload::Leaf& leaf,
                     Workload& workload) {
    const auto is_made = [](const VolumeClaim& volume) { return volume.is_made; };
    if (quota.caps_claims &&
        std::any_of(leaf.pod->volumes.begin(), leaf.pod->volumes.end(), is_made))
      workload.NoteRule(path, "the storage that ResourceQuota " + quota.name + " allows");
    if (quota.caps_devices && !leaf.pod->claims.empty() && !leaf.pod->is_created)
      workload.NoteRule(path, "the devices that ResourceQuota " + quota.name + " allows");
    if (quota.is_undercounted && !leaf.pod->is_created)
      workload.NoteRule(
          path, "what running pods use of ResourceQuota " + quota.name + ", which has no status");
    for (const auto& [counted, account, has_status] : quota.entries) {
      workload.bill[account][path] = counted.In(counted.is_limit ? leaf.limits : leaf.requests);
      workload.paid_at_creation.insert(account);
      if (leaf.pod->is_created || (counted.resource != "cpu" && counted.resource != "memory"))
        continue;
      const auto states_it = [&counted = counted](const Container& container) {
        return (counted.is_limit ? container.limits : container.requests)
            .contains(counted.resource);
      };
      const std::vector<Container>& containers = leaf.pod->containers;
      if (!states_it(leaf.pod->whole_pod) &&
          !std::all_of(containers.begin(), containers.end(), states_it))
        workload.barred =
            detail::Format("gets no pods, as ResourceQuota {} needs each container to have a {} {}",
                           quota.name, counted.resource, counted.is_limit ? "limit" : "request");
    }
  }

  std::unordered_map<std::string, std::vector<Quota>> quotas_;  // by namespace
};

}  // namespace

std::unique_ptr<Dialect> NewResourceQuotaDialect() {
  return std::make_unique<ResourceQuotaDialect>();
}

}  // namespace gangfit::manifests
