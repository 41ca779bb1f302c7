#include "lib/manifests/volcano/volcano.h"

#include <memory>

#include "absl/status/status.h"
#include "absl/strings/ascii.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/dialect.h"
#include "lib/manifests/common/members.h"
#include "lib/manifests/common/object.h"
#include "lib/manifests/fields/patches.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/manifests/volcano/hyper_nodes.h"
#include "lib/manifests/volcano/job.h"
#include "lib/manifests/volcano/pod_group.h"
#include "lib/manifests/volcano/queues.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {
namespace {

class VolcanoDialect final : public Dialect {
 public:
  [[nodiscard]] bool Reads(const Object& object) const override {
    return object.Is("topology.volcano.sh", "HyperNode") || object.Is("batch.volcano.sh", "Job") ||
           object.Is("scheduling.volcano.sh", "PodGroup") ||
           object.Is("scheduling.volcano.sh", "Queue");
  }

  absl::Status Read(const Object& object, const Value& value, Collection& out) override {
    if (object.kind == "Queue") return queues_.Read(object, value, out);
    if (object.kind == "PodGroup")
      out.pod_groups.emplace(kVolcanoGroupKey, object.Qualify(object.name));
    if (object.kind == "HyperNode") {
      tree_.Add(object, value);
    } else {
      (object.kind == "Job" ? jobs_ : groups_).Add(object, value);
    }
    return absl::OkStatus();
  }

  absl::Status AddTopologies(Collection& out) override { return tree_.AddTopology(out); }

  void Prepare(Collection& out) override { tree_.TakeStandIn(out); }

  // Volcano's controller makes a PodGroup of these.
  void Annotate(Source& source, Blueprint& blueprint) const override {
    for (const Field& queue :
         {source.Find("annotations", "scheduling.volcano.sh/queue-name", blueprint),
          source.metadata["labels"]["volcano.sh/queue-name"]}) {
      if (queue) blueprint.standing.volcano_queue = queue.Text();
    }
    if (const Field minimum =
            source.metadata["annotations"]["scheduling.volcano.sh/group-min-member"]) {
      blueprint.minimum = ReadCount(minimum);
      blueprint.is_a_gang = true;
    }
    Value rule;
    for (const auto& [key, field] :
         {std::pair("volcano.sh/network-topology-mode", "mode"),
          {"volcano.sh/network-topology-highest-tier", "highestTierAllowed"}}) {
      blueprint.honoured.emplace(key);
      if (const Field value = source.Find("annotations", key, blueprint))
        Replace(At(rule, {field}), Scalar(absl::AsciiStrToLower(value.Text())));
    }
    if (!rule.children.empty()) blueprint.network_topology = source.Keep(std::move(rule));
    if (!blueprint.network_topology) return;
    if (blueprint.RunsWhole() && (!source.out.options->for_moves || tree_.empty())) {
      if (IsHardNetworkRule(*blueprint.network_topology))
        blueprint.ignored.push_back({source.root, MissingHyperNodes()});
      return;
    }
    blueprint.is_a_gang = true;
    if (Levels levels = tree_.LevelsOf(*blueprint.network_topology, blueprint.ignored);
        !levels.topology.empty())
      blueprint.levels = std::move(levels);
  }

  absl::Status Finish(Collection& out) override {
    absl::Status status =
        ForEachPodGroup(jobs_, {"volcano.sh/job-name"}, out,
                        [&](const Object& object, const Field& root, const OwnedPods& pods) {
                          VolcanoJobReader::Read(object, root, tree_, pods.free, out);
                        });
    if (!status.ok()) return status;
    return ForEachPodGroup(groups_, {kVolcanoGroupKey}, out,
                           [&](const Object& object, const Field& root, const OwnedPods& pods) {
                             if (HasPods(object, root, pods, out))
                               VolcanoGroupReader::Read(object, root, tree_, pods.free, out);
                           });
  }

  absl::Status AddQuotas(Collection& out) override {
    queues_.Charge(out);
    return absl::OkStatus();
  }

 private:
  HyperNodes tree_;
  DeferredObjects jobs_;
  DeferredObjects groups_;
  VolcanoQueues queues_;
};

}  // namespace

std::unique_ptr<Dialect> NewVolcanoDialect() { return std::make_unique<VolcanoDialect>(); }

}  // namespace gangfit::manifests
