#include "lib/manifests/volcano/volcano.h"

#include <memory>

#include "absl/status/status.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/dialect.h"
#include "lib/manifests/common/members.h"
#include "lib/manifests/common/object.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/manifests/volcano/hyper_nodes.h"
#include "lib/manifests/volcano/job.h"
#include "lib/manifests/volcano/pod_group.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {
namespace {

class VolcanoDialect final : public Dialect {
 public:
  [[nodiscard]] bool Reads(const Object& object) const override {
    return object.Is("topology.volcano.sh", "HyperNode") || object.Is("batch.volcano.sh", "Job") ||
           object.Is("scheduling.volcano.sh", "PodGroup");
  }

  absl::Status Read(const Object& object, const Value& value, Collection& /*out*/) override {
    if (object.kind == "HyperNode") {
      tree_.Add(object, value);
    } else {
      (object.kind == "Job" ? jobs_ : groups_).Add(object, value);
    }
    return absl::OkStatus();
  }

  absl::Status AddTopologies(Collection& out) override { return tree_.AddTopology(out); }

  absl::Status Finish(Collection& out) override {
    absl::Status status =
        ForEachOwner(jobs_, {"volcano.sh/job-name"}, out,
                     [&](const Object& object, const Field& root, const OwnedPods& pods) {
                       VolcanoJobReader::Read(object, root, tree_, pods.free, out);
                     });
    if (!status.ok()) return status;
    return ForEachOwner(groups_, {kVolcanoGroupKey}, out,
                        [&](const Object& object, const Field& root, OwnedPods& pods) {
                          for (const Field& owner : root["metadata"]["ownerReferences"].Items())
                            pods.is_taken =
                                pods.is_taken ||
                                (owner["kind"].TextView() == "Job" &&
                                 out.workload_names.contains(object.Qualify(owner["name"].Text())));
                          if (HasPods(pods, root, out))
                            VolcanoGroupReader::Read(object, root, tree_, pods.free, out);
                        });
  }

 private:
  HyperNodes tree_;
  DeferredObjects jobs_;
  DeferredObjects groups_;
};

}  // namespace

std::unique_ptr<Dialect> NewVolcanoDialect() { return std::make_unique<VolcanoDialect>(); }

}  // namespace gangfit::manifests
