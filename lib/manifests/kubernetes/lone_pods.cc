#include "lib/manifests/kubernetes/lone_pods.h"

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <unordered_map>

#include "absl/status/status.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/manifests.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/dialect.h"
#include "lib/manifests/common/leaves.h"
#include "lib/manifests/common/object.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {
namespace {

// Makes a gang of each pending pod that has none, and records the names of the other pending pods
// with their gangs. It must finish after the dialects that assign pods.
class LonePodDialect final : public Dialect {
 public:
  [[nodiscard]] bool Reads(const Object& /*object*/) const override { return false; }
  absl::Status Read(const Object& /*object*/, const Value& /*value*/,
                    Collection& /*out*/) override {
    return absl::OkStatus();
  }

  absl::Status Finish(Collection& out) override {
    std::unordered_map<std::string, std::size_t> owners;
    for (std::size_t i = 0; i < out.workloads.size(); ++i)
      owners.emplace(out.workloads[i].name(), i);
    for (PendingPod& each : out.pending) {
      const auto owner = owners.find(each.pod.gang);
      if (owner == owners.end()) {
        Add(each, out);
      } else {
        InputGang& gang = out.workloads[owner->second].input;
        gang.pod_names[{WithoutFirstCopies(each.pod.group), each.pod.index}] = each.pod.name;
      }
    }
    return absl::OkStatus();
  }

 private:
  static void Add(PendingPod& each, Collection& out) {
    Workload& workload = out.workloads.emplace_back(
        Workload{{.origin = each.origin}, each.labels->Text(kNamespaceKey), each.sequence});
    workload.root().name =
        out.workload_names.contains(each.pod.name) ? "pod " + each.pod.name : each.pod.name;
    const auto note = [&](const std::string& rule) {
      workload.notices.push_back(
          {"",
           {rule, detail::Format(R"({}: Pod "{}": {} is not honoured)", each.origin.ToString(),
                                 each.pod.name, rule)}});
    };
    const std::string group =
        each.pod.gang +
        each.labels->Text(each.labels->Find(kVolcanoGroupKey) ? kVolcanoGroupKey : kKaiGroupKey);
    if (!group.empty()) note("its gang (not in the input)");
    if (each.labels->Find("kueue.x-k8s.io/pod-group-name")) note("its Kueue pod group");
    if (each.labels->Find(kAsksForTopologyKey)) note("its topology annotation (without its owner)");
    FillCopies(workload, "", workload.root(), {{{&each.pod, each.labels, each.spec}}},
               [](std::int64_t /*copy*/) { return std::string(); });
    const std::optional<std::int32_t> priority =
        each.spec->priority ? each.spec->priority : FindPriority(out, each.spec->priority_class);
    if (!priority)
      note(detail::Format("PriorityClass {} (not in the input)", each.spec->priority_class));
    workload.input.request.gang.priority = priority.value_or(0);
  }
};

}  // namespace

std::unique_ptr<Dialect> NewLonePodDialect() { return std::make_unique<LonePodDialect>(); }

}  // namespace gangfit::manifests
