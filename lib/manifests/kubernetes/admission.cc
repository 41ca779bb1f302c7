#include "lib/manifests/kubernetes/admission.h"

#include <algorithm>
#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "lib/manifests/common/node_rules.h"
#include "lib/manifests/common/paths.h"

namespace gangfit::manifests {
namespace {

std::int64_t SaturatingSum(std::int64_t a, std::int64_t b) {
  return a > INT64_MAX - b ? INT64_MAX : a + b;
}

// Returns the most that the containers have of each resource at any one time.
Resources PeakOf(const std::vector<Container>& containers, Resources Container::*amounts) {
  Resources lasting;
  Resources peak;
  for (const Container& container : containers) {
    for (const auto& [name, amount] : container.*amounts) {
      const std::int64_t with_it = SaturatingSum(lasting[name], amount);
      peak[name] = std::max(peak[name], with_it);
      if (!container.is_init || container.is_sidecar) lasting[name] = with_it;
    }
  }
  return peak;
}

// It must finish after the dialects that add workloads.
class AdmissionDialect final : public Dialect {
 public:
  [[nodiscard]] bool Reads(const Object& object) const override {
    return object.Is("", "LimitRange") || object.Is("node.k8s.io", "RuntimeClass");
  }

  absl::Status Read(const Object& object, const Value& value, Collection& /*out*/) override {
    Document document = object.Open(value);
    const Field root = document.root();
    if (object.kind == "RuntimeClass") {
      runtimes_[object.name] = {.requests = root["overhead"]["podFixed"].AsResources(Rounding::kUp),
                                .node_selector = root["scheduling"]["nodeSelector"].AsLabels(),
                                .tolerations = root["scheduling"]["tolerations"].AsTolerations()};
    }
    for (const Field& item : root["spec"]["limits"].Items()) {
      if (item["type"].TextView() == "Container" || item["type"].TextView() == "Pod")
        ranges_[object.name_space].push_back(ReadRange(object.name, item));
    }
    return document.status();
  }

  absl::Status Finish(Collection& out) override {
    for (Workload& workload : out.workloads) {
      for (auto& [path, pods] : workload.leaves) {
        Group& leaf = GroupAt(workload.root(), path);
        PodTemplate pod = *pods.pod;
        for (Container& container : pod.containers) {
          container.requests.insert(container.limits.begin(), container.limits.end());
        }
        if (!pod.is_created) {
          ApplyRanges(workload, pod, leaf);
          ApplyRuntimeClass(workload, path, pod, leaf);
        }
        pods.requests = leaf.requests;
        pods.limits = pod.whole_pod.limits;
        pods.limits.merge(PeakOf(pod.containers, &Container::limits));
        pods.pod = std::make_shared<const PodTemplate>(std::move(pod));
      }
    }
    return absl::OkStatus();
  }

 private:
  // One item of a LimitRange.
  struct Range {
    std::string name;
    bool is_for_pods = false;
    Container defaults;
    Resources least;
    Resources most;
    Resources ratios;  // of a limit to its request, in thousandths
  };

  // The API server fills each default that is missing from the next larger or smaller amount.
  static Range ReadRange(const std::string& name, const Field& item) {
    Range range{name,
                item["type"].TextView() == "Pod",
                {item["defaultRequest"].AsResources(Rounding::kUp),
                 item["default"].AsResources(Rounding::kUp)},
                item["min"].AsResources(Rounding::kUp),
                item["max"].AsResources(Rounding::kUp)};
    for (const Field& ratio : item["maxLimitRequestRatio"].Members()) {
      const auto thousandths = ParseQuantity("cpu", ratio.TextView(), Rounding::kUp);
      if (!thousandths.ok()) ratio.Refuse(thousandths.status());
      range.ratios.emplace(ratio.key(), thousandths.value_or(0));
    }
    Resources& requests = range.defaults.requests;
    Resources& limits = range.defaults.limits;
    limits.insert(range.most.begin(), range.most.end());
    requests.insert(limits.begin(), limits.end());
    requests.insert(range.least.begin(), range.least.end());
    return range;
  }

  // Returns the resource for which the amounts are out of the range, or the empty string.
  static std::string OutOfRange(const Range& range, const Container& amounts) {
    const auto& [requests, limits] = std::tie(amounts.requests, amounts.limits);
    for (const auto& [name, least] : range.least) {
      if (!requests.contains(name) || requests.at(name) < least) return name;
    }
    for (const auto& [name, most] : range.most) {
      if (!limits.contains(name) || limits.at(name) > most) return name;
    }
    for (const auto& [name, ratio] : range.ratios) {
      if (!limits.contains(name) || !requests.contains(name) ||
          1000 * static_cast<double>(limits.at(name)) >
              static_cast<double>(ratio) * static_cast<double>(requests.at(name)))
        return name;
    }
    // A default limit may be below the request that was written.
    for (const auto& [name, limit] : range.defaults.limits) {
      if (!range.is_for_pods && requests.at(name) > limits.at(name)) return name;
    }
    return "";
  }

  void ApplyRanges(Workload& workload, PodTemplate& pod, Group& leaf) const {
    const auto ranges = ranges_.find(workload.name_space);
    if (ranges == ranges_.end()) return;
    const Resources before = PeakOf(pod.containers, &Container::requests);
    for (const Range& range : ranges->second) {
      for (Container& container : pod.containers) {
        if (range.is_for_pods) break;
        container.requests.insert(range.defaults.requests.begin(), range.defaults.requests.end());
        container.limits.insert(range.defaults.limits.begin(), range.defaults.limits.end());
      }
    }
    const Container whole{PeakOf(pod.containers, &Container::requests),
                          PeakOf(pod.containers, &Container::limits)};
    for (const auto& [name, amount] : whole.requests) {
      if (pod.whole_pod.requests.contains(name)) continue;
      const std::int64_t added = amount - (before.contains(name) ? before.at(name) : 0);
      leaf.requests[name] = SaturatingSum(leaf.requests[name], added);
    }
    for (const Range& range : ranges->second) {
      for (const Container& amounts : range.is_for_pods ? std::vector{whole} : pod.containers) {
        if (const std::string name = OutOfRange(range, amounts); !name.empty())
          workload.barred = detail::Format("gets no pods, as their {} is outside LimitRange {}",
                                           name, range.name);
      }
    }
  }

  void ApplyRuntimeClass(Workload& workload, const std::string& path, const PodTemplate& pod,
                         Group& leaf) const {
    if (pod.runtime_class.empty()) return;
    const auto found = runtimes_.find(pod.runtime_class);
    if (found == runtimes_.end()) {
      workload.NoteRule(path, Missing("RuntimeClass", pod.runtime_class, "runtimeclasses"),
                        Effect::kMayTolerate);
      return;
    }
    const Group& runtime = found->second;
    for (const auto& [name, amount] : pod.overhead.empty() ? runtime.requests : Resources())
      leaf.requests[name] = SaturatingSum(leaf.requests[name], amount);
    AddNodeRules(runtime.node_selector, runtime.tolerations, leaf);
  }

  std::map<std::string, std::vector<Range>> ranges_;  // by namespace
  std::map<std::string, Group> runtimes_;             // each with what it adds to a leaf
};

}  // namespace

std::unique_ptr<Dialect> NewAdmissionDialect() { return std::make_unique<AdmissionDialect>(); }

}  // namespace gangfit::manifests
