#include "lib/manifests/common/paths.h"

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/strings/str_split.h"
#include "gangfit/detail/base/assert.h"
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

std::vector<std::int64_t> CopyNumbersOf(const std::string& path) {
  std::vector<std::int64_t> numbers;
  for (const absl::string_view step : absl::StrSplit(path, '/', absl::SkipEmpty())) {
    std::int64_t& number = numbers.emplace_back();
    if (const std::size_t open = step.find('['); open != std::string_view::npos)
      std::from_chars(step.data() + open + 1, step.data() + step.size(), number);
  }
  return numbers;
}

bool IsAtOrBelow(const std::string& lower, const std::string& upper) {
  return detail::IsUnderStem(lower, upper);
}

const Group& GroupAt(const Group& root, const std::string& stem) {
  const Group* const group = detail::GangPaths(root).Find(stem);
  GANGFIT_ASSERT(group != nullptr);
  return *group;
}

Group& GroupAt(Group& root, const std::string& stem) {
  return const_cast<Group&>(GroupAt(std::as_const(root), stem));
}

void ForEachGroup(Group& group,
                  absl::FunctionRef<void(Group& group, const std::string& path)> visit) {
  detail::ForEachGroup(group, visit);
}

}  // namespace gangfit::manifests
