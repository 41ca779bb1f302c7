// Session::Dump.
#include <string>

#include "gangfit/scenario.h"
#include "gangfit/session.h"
#include "lib/dump.h"
#include "lib/session_impl.h"
#include "lib/validate/validate.h"

namespace gangfit {

absl::StatusOr<std::string> Session::Dump(const Gang& gang, const PlaceOptions& options) {
  return Impl::Run(impl_.get(), [&]() -> absl::StatusOr<std::string> {
    const detail::State& state = impl_->state();
    if (auto status = detail::Validate(gang, options, state.trees()); !status.ok()) return status;
    Scenario scenario = detail::ToScenario(state, impl_->overlay());
    scenario.gangs.push_back({gang, options});
    std::erase_if(scenario.running_gangs,
                  [&](const Group& root) { return root.name == gang.root.name; });
    return ToJson(scenario);
  });
}

}  // namespace gangfit
