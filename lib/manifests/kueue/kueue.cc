#include "lib/manifests/kueue/kueue.h"

#include <cstdint>
#include <memory>

#include "absl/status/status.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/dialect.h"
#include "lib/manifests/common/members.h"
#include "lib/manifests/common/object.h"
#include "lib/manifests/kueue/job.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {
namespace {

class KueueDialect final : public Dialect {
 public:
  [[nodiscard]] bool Reads(const Object& object) const override {
    return object.Is("kueue.x-k8s.io", "Topology") ||
           object.Is("kueue.x-k8s.io", "ResourceFlavor") ||
           object.Is("kueue.x-k8s.io", "WorkloadPriorityClass") || object.Is("batch", "Job");
  }

  absl::Status Read(const Object& object, const Value& value, Collection& /*out*/) override {
    Document document = object.Open(value);
    const Field root = document.root();
    if (object.kind == "Topology") {
      kueue_.topologies.Add(object, value);
    } else if (object.kind == "Job") {
      jobs_.Add(object, value);
    } else if (object.kind == "WorkloadPriorityClass") {
      kueue_.priorities[object.name] = static_cast<std::int32_t>(
          root["value"].Required().Integer(INT32_MIN, INT32_MAX).value_or(0));
    } else if (root["spec"]["nodeLabels"] || root["spec"]["tolerations"]) {
      kueue_.has_flavor_rules = true;
    }
    return document.status();
  }

  absl::Status AddTopologies(Collection& out) override {
    return kueue_.topologies.AddTo("Kueue", out);
  }

  absl::Status Finish(Collection& out) override {
    return ForEachOwner(jobs_, {"batch.kubernetes.io/job-name", "job-name"}, out,
                        [&](const Object& object, const Field& root, const OwnedPods& pods) {
                          KueueJobReader::Read(object, root, kueue_, pods, out);
                        });
  }

 private:
  KueueObjects kueue_;
  DeferredObjects jobs_;
};

}  // namespace

std::unique_ptr<Dialect> NewKueueDialect() { return std::make_unique<KueueDialect>(); }

}  // namespace gangfit::manifests
