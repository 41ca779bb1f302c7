// PodToReport.
#include "gangfit/commit.h"

#include <string>
#include <utility>

#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/group_path.h"
#include "lib/ledger/checked_plan.h"
#include "lib/validate/validate.h"

namespace gangfit {

absl::StatusOr<Pod> PodToReport(const Gang& gang, const PoolPlan& plan, std::size_t pod,
                                std::string name) {
  return detail::Guarded([&]() -> absl::StatusOr<Pod> {
    if (absl::Status status = detail::ValidateOutline(gang.root); !status.ok()) return status;
    const std::string& own = gang.root.name;
    if (plan.plan.gang != own || pod >= plan.plan.pods.size())
      return detail::Invalid(R"(the plan has no pod {} of gang "{}")", pod, own);
    const PlacedPod& planned = plan.plan.pods[pod];
    const Group* const leaf = detail::GangPaths(gang.root).Find(planned.group);
    if (leaf == nullptr)
      return detail::Invalid(R"(gang "{}" has no group "{}")", own, planned.group);
    return detail::PodOf(gang, *leaf, planned, {plan.pool, plan.priority, plan.plan.guest},
                         std::move(name));
  });
}

}  // namespace gangfit
