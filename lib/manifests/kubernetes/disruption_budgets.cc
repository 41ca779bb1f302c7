#include "lib/manifests/kubernetes/disruption_budgets.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "absl/strings/numbers.h"
#include "lib/manifests/fields/selectors.h"

namespace gangfit::manifests {
namespace {

// Reads a number of pods, or a percentage of `all`, which rounds up.
std::int64_t ReadPodsOrPercent(const Field& field, std::int64_t all) {
  std::string text = field.Text();
  if (!text.ends_with('%')) return field.Integer(0, INT32_MAX).value_or(0);
  text.pop_back();
  std::int32_t percent = 0;
  if (!absl::SimpleAtoi(text, &percent) || percent < 0 || percent > 100)
    field.Refuse(R"("{}" is not a percentage)", field.TextView());
  return (all * percent + 99) / 100;
}

// The running pods, by their labels.
class RunningPods {
 public:
  explicit RunningPods(Collection& out) {
    ForEachPod(out, [&](const Member& pod) {
      if (pod.pod->state == PodState::kRunning) pods_[pod.labels].push_back(pod);
    });
    for (const auto& [labels, members] : pods_)
      labels->ForEach([&, set = labels](std::string_view key, std::string_view value) {
        having_[{key, value}].push_back(set);
      });
  }

  // The selector must need one value of some label. Only the pods with the rarest such label are
  // looked at.
  [[nodiscard]] Members Select(const AffinityTerm& selector) const {
    const std::vector<const PodLabels*>* fewest = nullptr;
    for (const LabelRequirement& rule : selector) {
      if (rule.op != LabelOperator::kIn || rule.values.size() != 1) continue;
      const auto sets = having_.find({rule.key, rule.values.front()});
      if (sets == having_.end()) return {};
      if (fewest == nullptr || sets->second.size() < fewest->size()) fewest = &sets->second;
    }
    Members selected;
    if (fewest == nullptr) return selected;
    for (const PodLabels* labels : *fewest) {
      const Members& members = pods_.at(labels);
      if (labels->Matches(selector))
        selected.insert(selected.end(), members.begin(), members.end());
    }
    return selected;
  }

 private:
  std::unordered_map<const PodLabels*, Members> pods_;
  std::map<std::pair<std::string_view, std::string_view>, std::vector<const PodLabels*>> having_;
};

class DisruptionBudgetDialect final : public Dialect {
 public:
  [[nodiscard]] bool Reads(const Object& object) const override {
    return object.Is("policy", "PodDisruptionBudget");
  }

  absl::Status Read(const Object& object, const Value& value, Collection& /*out*/) override {
    budgets_.Add(object, value);
    return absl::OkStatus();
  }

  absl::Status Finish(Collection& out) override {
    if (budgets_.empty()) return absl::OkStatus();
    const RunningPods pods(out);
    return budgets_.ForEach([&](const Object& object, const Field& root) {
      if (!root["spec"]["selector"]) return;
      AffinityTerm selector = ReadUncheckedSelector(root["spec"]["selector"]);
      selector.push_back({std::string(kNamespaceKey), LabelOperator::kIn, {object.name_space}});
      const Members selected = pods.Select(selector);
      DisruptionBudget budget{object.Qualify(object.name), {}, Allowed(root, selected, out)};
      for (const Member& member : selected) {
        if (!member.spec) budget.pods.push_back(member.pod->name);
      }
      std::sort(budget.pods.begin(), budget.pods.end());
      out.disruption_budgets.Add(std::move(budget), root.origin());
    });
  }

 private:
  // Without a status, it is worked out as the controller would from the pods in the input. The
  // API server evicts no pod while the status is behind the spec.
  static std::int64_t Allowed(const Field& root, const Members& selected, const Collection& out) {
    if (const auto allowed = root["status"]["disruptionsAllowed"].Integer()) {
      const bool is_stale = root["status"]["observedGeneration"].Integer().value_or(0) <
                            root["metadata"]["generation"].Integer().value_or(0);
      return is_stale ? 0 : *allowed;
    }
    std::int64_t all = std::ssize(selected);
    for (const Member& pod : selected)
      all += out.missing_pods.contains(pod.pod) ? out.missing_pods.at(pod.pod) : 0;
    const std::int64_t healthy = std::count_if(
        selected.begin(), selected.end(),
        [&](const Member& pod) { return !pod.spec && !out.unready_pods.contains(pod.position); });
    const Field most_down = root["spec"]["maxUnavailable"];
    const std::int64_t needed = most_down ? all - ReadPodsOrPercent(most_down, all)
                                          : ReadPodsOrPercent(root["spec"]["minAvailable"], all);
    return std::max<std::int64_t>(0, healthy - std::max<std::int64_t>(0, needed));
  }

  DeferredObjects budgets_;
};

}  // namespace

std::unique_ptr<Dialect> NewDisruptionBudgetDialect() {
  return std::make_unique<DisruptionBudgetDialect>();
}

}  // namespace gangfit::manifests
