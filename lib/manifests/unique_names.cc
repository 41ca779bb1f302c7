#include "lib/manifests/unique_names.h"

#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>

#include "absl/status/status.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/origin.h"
#include "lib/manifests/common/collection.h"

namespace gangfit::manifests {
namespace {

// The names of one kind of object, with where each was first seen.
class NameSet {
 public:
  explicit NameSet(std::string_view noun) : noun_(noun) {}

  [[nodiscard]] bool Has(const std::string& name) const { return origins_.contains(name); }

  // Both arguments must outlive the set.
  absl::Status Add(const std::string& name, const Origin& origin) {
    const auto [first, added] = origins_.emplace(name, &origin);
    if (added) return absl::OkStatus();
    return origin.Refusal(detail::Format("repeated {} name \"{}\"; the first is at {}", noun_, name,
                                         first->second->ToString()));
  }

 private:
  std::string_view noun_;
  std::unordered_map<std::string_view, const Origin*> origins_;
};

template <typename T>
absl::Status CheckUnique(const Located<T>& all, std::string_view noun) {
  NameSet names(noun);
  absl::Status status;
  for (std::size_t i = 0; i < all.values.size() && status.ok(); ++i) {
    status = names.Add(all.values[i].name, all.origins[i]);
  }
  return status;
}

absl::Status CheckPendingNames(const Collection& read) {
  NameSet names("pod");
  absl::Status status;
  for (const PendingPod& each : read.pending) status.Update(names.Add(each.pod.name, each.origin));
  for (std::size_t i = 0; !read.pending.empty() && i < read.pods.values.size(); ++i) {
    if (names.Has(read.pods.values[i].name))
      status.Update(names.Add(read.pods.values[i].name, read.pods.origins[i]));
  }
  return status;
}

}  // namespace

absl::Status CheckObjectNames(const Collection& read) {
  absl::Status status = CheckUnique(read.topologies, "topology");
  status.Update(CheckUnique(read.nodes, "node"));
  status.Update(CheckUnique(read.pods, "pod"));
  status.Update(CheckPendingNames(read));
  status.Update(CheckUnique(read.disruption_budgets, "disruption budget"));
  return status;
}

absl::Status CheckGangNames(const Collection& read) {
  return CheckUnique(read.running_gangs, "gang");
}

}  // namespace gangfit::manifests
