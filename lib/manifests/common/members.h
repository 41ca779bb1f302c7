// Finds the Pod objects that belong to a gang.
#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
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

// Calls `read` on each object, with the pods that name it under the first of the labels `keys` that
// they have. It reads every pod once.
absl::Status ForEachOwner(const DeferredObjects& objects,
                          std::initializer_list<std::string_view> keys, Collection& out,
                          OwnerReader read);

// Returns whether an object that has no template has pods of its own to make a gang of. It warns if
// an object that has not finished has none in the input.
bool HasPods(const OwnedPods& owned, const Field& root, Collection& out);

}  // namespace gangfit::manifests
