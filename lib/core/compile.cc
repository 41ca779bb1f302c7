#include "gangfit/detail/solver/problem/compile.h"

#include "gangfit/detail/solver/problem/request.h"

namespace gangfit::detail {

std::optional<Problem> Request::Compile(const Group& root, CompileOptions reading) const {
  reading.pools = pools;
  reading.closed = closed;
  reading.overlooks_maintenance = overlooks_maintenance;
  std::optional<Problem> problem = Compiler::Compile(*state, root, options->masks, pods, reading);
  if (problem) problem->share_policy = options->share_policy;
  return problem;
}

}  // namespace gangfit::detail
