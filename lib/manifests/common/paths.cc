#include "lib/manifests/common/paths.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/group_path.h"
#include "gangfit/gang.h"

namespace gangfit::manifests {

std::string ChildPath(const std::string& path, const std::string& name) {
  return path.empty() ? name : path + "/" + name;
}

std::string CopyName(const std::string& name, std::int64_t copy) {
  return copy == 0 ? name : detail::Format("{}[{}]", name, copy);
}

std::string WithoutFirstCopies(std::string path) {
  for (std::size_t at = 0; (at = path.find("[0]", at)) != std::string::npos;) path.erase(at, 3);
  return path;
}

std::string StemOf(std::string path) {
  for (std::size_t at = 0; (at = path.find('[', at)) != std::string::npos;)
    path.erase(at, std::min(path.find(']', at), path.size() - 1) + 1 - at);
  return path;
}

void ForEachGroup(Group& group,
                  absl::FunctionRef<void(Group& group, const std::string& path)> visit) {
  detail::ForEachGroup(group, visit);
}

}  // namespace gangfit::manifests
