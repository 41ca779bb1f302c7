// The core speaks of levels and spreads. Where those stand for a pod's affinity, ports or spread
// constraints, the manifest has no such field, so the answer also names the rule that it does have.
#pragma once

#include <string>

#include "absl/strings/str_join.h"
#include "gangfit/advice.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/common/workload.h"
#include "lib/manifests/turns/answer.h"

namespace gangfit::manifests {

// Appends the words and then the rules that stand behind the group at `path`, if there are any.
inline void AppendPodRules(const Workload::RulesByPath& rules, const std::string& path,
                           const char* words, std::string& message) {
  if (const auto found = rules.find(StemOf(path)); found != rules.end())
    message += words + absl::StrJoin(found->second, " and ");
}

// Adds the rules of pods to the messages of the answer's refusal and remedies.
inline void NamePodRules(const Workload& workload, Answer& answer) {
  Plan& plan = answer.plan();
  if (plan.reason == Reason::kNoDomainFits && plan.blocker.needed > 0) {
    const std::string& path = plan.blocker.group;
    const Group& group = GroupAt(answer.request.gang.root, StemOf(path));
    if (!group.required.empty())
      AppendPodRules(workload.behind_required, path, "; the level comes from its ", plan.message);
    if (group.spread_pods || group.spread_replicas)
      AppendPodRules(workload.behind_spreads, path, "; the limit comes from its ", plan.message);
  }
  for (Remedy& remedy : answer.explanation.remedies) {
    if (remedy.kind != RemedyKind::kLevel && remedy.kind != RemedyKind::kSpread) continue;
    AppendPodRules(
        remedy.kind == RemedyKind::kLevel ? workload.behind_required : workload.behind_spreads,
        remedy.group, ", by changing its ", remedy.message);
  }
}

}  // namespace gangfit::manifests
