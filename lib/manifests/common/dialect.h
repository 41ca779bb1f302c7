// The interface of the reader of one system's kinds. To read another system, add a folder with a
// Dialect, and list it in lib/manifests/dialects.cc.
#pragma once

#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "gangfit/model.h"
#include "lib/manifests/common/blueprint.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/object.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

// Objects come in any order, so a dialect works in two phases. Read and VisitPod see each object as
// it is parsed. The others run once every file has been read, and may resolve names.
class Dialect {
 public:
  Dialect() = default;
  Dialect(const Dialect&) = delete;
  Dialect& operator=(const Dialect&) = delete;
  virtual ~Dialect() = default;

  // Returns whether the object is of a kind that this dialect reads. One that only works on what
  // others have read needs neither this nor Read.
  [[nodiscard]] virtual bool Reads(const Object& /*object*/) const { return false; }
  // Takes an object for which Reads is true. `value` lives only for this call.
  virtual absl::Status Read(const Object& /*object*/, const Value& /*value*/, Collection& /*out*/) {
    return absl::OkStatus();
  }
  // Sees each Pod that has not ended, and may make it a member of the gang that its own fields
  // name. Most dialects assign pods in Finish instead.
  virtual void VisitPod(const Object& /*object*/, const Field& /*root*/, Pod& /*pod*/,
                        Collection& /*out*/) {}
  // Adds the dialect's topologies. It runs on every dialect before anything below runs on any.
  virtual absl::Status AddTopologies(Collection& /*out*/) { return absl::OkStatus(); }
  // Runs once all topologies are known, and before any dialect has a gang.
  virtual void Prepare(Collection& /*out*/) {}
  // Sees each workload that is made from templates, and adds what its scheduler's labels and
  // annotations ask for.
  virtual void Annotate(Source& /*source*/, Blueprint& /*blueprint*/) const {}
  // Adds a Workload for each gang. Dialects finish in the order of their list.
  virtual absl::Status Finish(Collection& /*out*/) { return absl::OkStatus(); }
  // Gives pods the parts of devices that they ask this dialect's scheduler for.
  virtual void AddShares(Collection& /*out*/) {}
  // Adds the dialect's quotas, once every gang has its pods' requests and shares.
  virtual absl::Status AddQuotas(Collection& /*out*/) { return absl::OkStatus(); }
};

using Dialects = std::vector<std::unique_ptr<Dialect>>;

}  // namespace gangfit::manifests
