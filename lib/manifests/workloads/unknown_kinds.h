// The objects that no dialect reads. One that has a pod template may be a workload, so it is never
// passed over in silence.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/origin.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/object.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

class UnknownKinds {
 public:
  void Add(const Object& object, const Value& value);

  // Adds an undecided gang for each object with a pod template that nothing in the input speaks
  // for.
  void AddGangs(Collection& out) const;

  // Returns a warning that lists the kinds, or the empty string if there are none.
  [[nodiscard]] std::string Warning() const;

 private:
  struct Skipped {
    Origin first;
    std::int64_t count = 0;
  };

  std::map<std::string, Skipped> skipped_;  // by kind
  std::vector<std::pair<Object, Origin>> with_templates_;
};

}  // namespace gangfit::manifests
