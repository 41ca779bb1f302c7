#include "lib/manifests/workloads/unknown_kinds.h"

#include <algorithm>
#include <string>

#include "gangfit/detail/base/format.h"
#include "lib/manifests/common/members.h"
#include "lib/manifests/common/workloads.h"

namespace gangfit::manifests {
namespace {

bool HasContainers(const Value& value) {
  if (value.key == "containers" && value.kind == Value::Kind::kList)
    return !value.children.empty() && value.children.front().kind == Value::Kind::kMap;
  return std::any_of(value.children.begin(), value.children.end(), HasContainers);
}

std::string KindWithGroup(const Object& object) {
  return object.api_group.empty() ? object.kind : object.kind + "." + object.api_group;
}

}  // namespace

void UnknownKinds::Add(const Object& object, const Value& value) {
  const Origin origin{.file = object.file, .line = value.line};
  ++skipped_.try_emplace(KindWithGroup(object), Skipped{.first = origin}).first->second.count;
  const Value* const spec = value.Find("spec");
  if (object.name.empty() || spec == nullptr || !HasContainers(*spec)) return;
  // One of these that a cluster has, and that owns nothing, wants no pod now.
  const bool is_idle =
      object.is_accepted && (object.kind == "DaemonSet" || object.kind == "CronJob");
  Document document = object.Open(value);
  if (!is_idle && !HasEnded(document.root())) with_templates_.emplace_back(object, origin);
}

void UnknownKinds::AddGangs(Collection& out) const {
  for (const auto& [object, origin] : with_templates_) {
    if (out.owners.OwnsAnything(object.Key()) || out.owners.IsSettled(object.Key())) continue;
    Workload& workload = AddWorkload(object, object.name, origin, out);
    workload.NoteRule("", "the kind " + KindWithGroup(object), Effect::kEither);
    workload.Rule(Verdict::kUndecided, Reason::kRuleNotEvaluated,
                  detail::Format("{} has a pod template, but gangfit does not read the kind {}; "
                                 "add the pods that it makes",
                                 workload.name(), KindWithGroup(object)));
  }
}

std::string UnknownKinds::Warning() const {
  std::string kinds;
  for (const auto& [kind, skipped] : skipped_)
    kinds += detail::Format("{}{} {} (from {})", kinds.empty() ? "" : ", ", skipped.count, kind,
                            skipped.first.ToString());
  return kinds.empty() ? "" : "skipped kinds that gangfit does not read: " + kinds;
}

}  // namespace gangfit::manifests
