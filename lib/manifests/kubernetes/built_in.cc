#include "lib/manifests/kubernetes/built_in.h"

#include <cstdint>
#include <limits>

#include "absl/status/status.h"
#include "gangfit/detail/base/assert.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/dialect.h"
#include "lib/manifests/common/object.h"
#include "lib/manifests/kubernetes/nodes.h"
#include "lib/manifests/kubernetes/pods.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {
namespace {

void ReadPriorityClass(const Object& object, const Field& root, Collection& out) {
  using Range = std::numeric_limits<std::int32_t>;
  const auto value = static_cast<std::int32_t>(
      root["value"].Required().Integer(Range::min(), Range::max()).value_or(0));
  const PriorityClass read{value, root["preemptionPolicy"].TextView() == "Never"};
  if (!out.priority_classes.emplace(object.name, read).second) root.Refuse("is defined twice");
  if (root["globalDefault"].Bool().value_or(false) && out.priority_classes.emplace("", read).second)
    out.default_priority_class = object.name;
}

}  // namespace

bool IsBuiltIn(const Object& object) {
  if (object.api_group.empty())
    return object.kind == "Node" || object.kind == "Pod" || object.kind == "Namespace";
  return object.api_group == "scheduling.k8s.io" && object.kind == "PriorityClass";
}

absl::Status ReadBuiltIn(const Object& object, const Value& value, const Dialects& dialects,
                         Collection& out) {
  GANGFIT_ASSERT(IsBuiltIn(object));
  Document document = object.Open(value);
  if (object.kind == "Pod") return ReadPod(object, document, dialects, out);
  if (object.kind == "Node") {
    ReadNode(object, document.root(), out);
  } else if (object.kind == "Namespace") {
    out.around.namespaces[object.name] =
        PodLabels(document.root()["metadata"]["labels"].AsLabels());
  } else {
    ReadPriorityClass(object, document.root(), out);
  }
  return document.status();
}

}  // namespace gangfit::manifests
