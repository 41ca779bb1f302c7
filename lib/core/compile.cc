#include "gangfit/detail/solver/problem/compiler.h"

#include "gangfit/detail/solver/problem/request.h"

namespace gangfit::detail {

std::optional<Problem> Request::Compile(const Group& root, CompileOptions compile_options) const {
  compile_options.pools = pools;
  compile_options.closed = closed;
  compile_options.overlooks_maintenance = overlooks_maintenance;
  std::optional<Problem> problem =
      Compiler::Compile(*state, root, options->masks, pods, compile_options);
  if (problem) problem->share_policy = options->share_policy;
  return problem;
}

}  // namespace gangfit::detail
