// The interface of the readers of each system's kinds.
#pragma once

#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "gangfit/model.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/object.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

class Dialect {
 public:
  Dialect() = default;
  Dialect(const Dialect&) = delete;
  Dialect& operator=(const Dialect&) = delete;
  virtual ~Dialect() = default;

  [[nodiscard]] virtual bool Reads(const Object& object) const = 0;
  // `value` lives only for this call.
  virtual absl::Status Read(const Object& object, const Value& value, Collection& out) = 0;
  // Makes a pod a member of its gang, if its own fields say which. Most systems do that in Finish.
  virtual void Claim(const Object& /*object*/, const Field& /*root*/, Pod& /*pod*/,
                     Collection& /*out*/) {}
  // Called once every file is read: first this on every dialect, and then Finish on each in order.
  virtual absl::Status AddTopologies(Collection& /*out*/) { return absl::OkStatus(); }
  virtual absl::Status Finish(Collection& out) = 0;
};

using Dialects = std::vector<std::unique_ptr<Dialect>>;

}  // namespace gangfit::manifests
