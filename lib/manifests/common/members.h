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

struct Member {
  Pod* pod = nullptr;
  const PodLabels* labels = nullptr;
  std::shared_ptr<const PodTemplate> spec;  // null unless it is pending
};
using Members = std::vector<Member>;

// The pods that name one owner.
struct Owned {
  Members free;           // of no gang so far, by name
  bool is_taken = false;  // another kind of object has described some, and so the owner
};

using OwnerReader = absl::FunctionRef<void(const Object& object, const Field& root, Owned& pods)>;

// So that "w-9" comes before "w-10".
bool NaturallyBefore(const std::string& a, const std::string& b);

void SortByName(Members& members);

// Moves the running pods ahead of the pending ones, and keeps the order within both.
void PutRunningFirst(Members& members);

bool AnyPending(const Members& members);

// Calls `visit(member)` on each Pod object that is not on its way out.
void ForEachPod(Collection& out, absl::FunctionRef<void(Member)> visit);

void AddOwned(const Collection& out, Member member, Owned& owned);

// Calls `read(object, root, pods)` on each object, with the pods that name it under one of `keys`.
absl::Status ForEachOwner(const Deferred& objects, std::initializer_list<std::string_view> keys,
                          Collection& out, OwnerReader read);

// Whether an object that lists no template is worth a gang.
bool HasPods(const Owned& owned, const Field& root, Collection& out);

}  // namespace gangfit::manifests
