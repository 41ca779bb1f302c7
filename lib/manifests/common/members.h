// Finds the Pod objects that belong to a gang.
#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "gangfit/model.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/object.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/manifests/fields/pod_spec.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

// A Pod object of the collection, running or pending, that may join a gang.
struct Member {
  Pod* pod = nullptr;
  const PodLabels* labels = nullptr;
  std::shared_ptr<const PodTemplate> spec;  // null unless it is pending
  std::size_t position = 0;                 // among the running pods, or the pending ones
};
using Members = std::vector<Member>;

// The pods that name one owner.
struct OwnedPods {
  Members free;           // in no gang so far, sorted by name
  bool is_taken = false;  // some are in another object's gang, which stands for this owner
};

using OwnerReader =
    absl::FunctionRef<void(const Object& object, const Field& root, OwnedPods& pods)>;

// Orders names by length first, so that "w-9" comes before "w-10".
bool NaturallyBefore(const std::string& a, const std::string& b);

void SortByName(Members& members);

// Moves the running pods ahead of the pending ones, and keeps the order within both.
void PutRunningFirst(Members& members);

bool AnyPending(const Members& members);

// Calls `visit` on each Pod object that is not terminating.
void ForEachPod(Collection& out, absl::FunctionRef<void(Member)> visit);

// Adds the pod to `owned.free`, unless a gang has it already.
void AddOwned(const Collection& out, Member member, OwnedPods& owned);

// Groups the pods by the qualified value of the first of `keys` that each has.
using PodsByGroup = std::unordered_map<std::string, Members>;
PodsByGroup PodsBy(std::initializer_list<std::string_view> keys, Collection& out);

// The pods below each owner, directly or through the objects that it owns.
class PodsOfOwners {
 public:
  explicit PodsOfOwners(Collection& out);
  [[nodiscard]] Members Below(const std::string& key) const;

 private:
  const Owners* owners_;
  std::unordered_map<std::string, Members> pods_;
};

// Sorts pods into those that are free and the others.
OwnedPods AsOwned(const Members& pods, const Collection& out);

// Calls `read` on each object with its pods. An object at fault stops the reading, unless a cluster
// has accepted it: that one becomes an invalid gang in place of those that `read` has added.
absl::Status ForEachWorkload(const DeferredObjects& objects,
                             absl::FunctionRef<Members(const Object&)> pods_of, Collection& out,
                             OwnerReader read);

// The same for pod groups, whose pods name them under the first of the labels `keys` that they
// have.
absl::Status ForEachPodGroup(const DeferredObjects& objects,
                             std::initializer_list<std::string_view> keys, Collection& out,
                             OwnerReader read);

// Pods that name one group which has no object. `object` stands in for that.
struct ImpliedGroup {
  Object object;
  Origin origin;
  Members pods;
};

// Returns the groups that pods name under the label, of those none of whose pods is in a gang.
std::vector<ImpliedGroup> ImpliedGroups(std::string_view key, Collection& out);

// Returns whether a pod group has pods of its own to make a gang of. One that waits for its first
// pod goes to `out.empty_groups`.
bool HasPods(const Object& object, const Field& root, const OwnedPods& owned, Collection& out);

// Returns whether an object's status says that it has ended for good.
bool HasEnded(const Field& root);

}  // namespace gangfit::manifests
