// Tracks which parts of a running gang are met, as its pods come and go.
//
// A part is met if it has its minimum of pods, or of child parts that are met. Each part keeps that
// count, so an update or a query walks from one leaf towards the root.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include "gangfit/detail/base/assert.h"
#include "gangfit/detail/base/group_path.h"
#include "gangfit/detail/base/ids.h"
#include "gangfit/gang.h"

namespace gangfit::detail {

// A part is one copy of a group, or all copies of a group together. Ids are in pre-order, so the
// whole gang is part 0 and the parts under a part follow it.
using PartId = Id<struct PartTag>;

// The counts of one gang. It can be copied, to try out changes.
class Quorum {
 public:
  // Starts with no pods. It borrows `root`.
  explicit Quorum(const Group& root) : paths_(root) { AddCopy(root, PartId()); }

  [[nodiscard]] bool IsMet() const { return parts_[PartId(0)].met(); }
  // Returns whether the gang is a single leaf that would still be met with two pods fewer.
  [[nodiscard]] bool HasTwoToSpare() const {
    return parts_.size() == 1 && parts_[PartId(0)].count > parts_[PartId(0)].minimum + 1;
  }
  // Returns the first id after those of the parts under `part`.
  [[nodiscard]] PartId End(PartId part) const { return parts_[part].end; }

  // Returns the copy that has the pod of this group and index, or an invalid id if there is none.
  [[nodiscard]] PartId Leaf(std::string_view path, std::int32_t index) const {
    PartId at(0);
    const Group* leaf = paths_.Follow(path, [&](std::size_t child, std::size_t copy) {
      const PartId first(children_[parts_[at].first_child + child].index() + 1);
      at = PartId(first.index() + copy * (End(first).index() - first.index()));
    });
    return leaf != nullptr && index >= 0 && index < leaf->pods ? at : PartId();
  }

  // Adds a pod to the leaf, or removes one.
  // REQUIRES: `step` is 1 or -1.
  void Count(PartId leaf, std::int32_t step) {
    GANGFIT_ASSERT(step == 1 || step == -1);
    for (PartId at = leaf; at.valid(); at = parts_[at].parent) {
      const bool was_met = parts_[at].met();
      parts_[at].count += step;
      if (parts_[at].met() == was_met) return;
    }
  }

  // Returns the broadest part around the leaf that would not be met if the leaf had `step` more
  // pods, or an invalid id if all would be. No pod under that part may stay.
  [[nodiscard]] PartId Broken(PartId leaf, std::int32_t step = 0) const {
    PartId broken;
    for (PartId at = leaf; at.valid(); at = parts_[at].parent) {
      const Part& part = parts_[at];
      const bool met = part.count + step >= part.minimum;
      if (!met) broken = at;
      if (met == part.met()) step = 0;
    }
    return broken;
  }

 private:
  // A node of the gang's tree.
  struct Part {
    PartId parent;
    PartId end;
    std::int32_t minimum = 0;
    std::int32_t count = 0;         // pods, or children that are met
    std::uint32_t first_child = 0;  // of a copy, in children_

    [[nodiscard]] bool met() const { return count >= minimum; }
  };

  PartId BeginPart(PartId parent, std::int64_t minimum) {
    parts_.push_back({.parent = parent, .minimum = static_cast<std::int32_t>(minimum)});
    return PartId(parts_.size() - 1);
  }

  void EndPart(PartId id) {
    Part& part = parts_[id];
    part.end = PartId(parts_.size());
    if (part.parent.valid() && part.met()) ++parts_[part.parent].count;
  }

  void AddCopy(const Group& group, PartId parent) {
    const PartId copy = BeginPart(
        parent, group.groups.empty() ? group.min_pods.value_or(group.pods)
                                     : group.min_groups.value_or(std::ssize(group.groups)));
    std::size_t next = children_.size();
    parts_[copy].first_child = static_cast<std::uint32_t>(next);
    children_.resize(next + group.groups.size());
    for (const Group& child : group.groups) {
      const PartId copies = BeginPart(copy, child.min_replicas.value_or(child.replicas));
      children_[next++] = copies;
      for (std::int64_t i = 0; i < child.replicas; ++i) AddCopy(child, copies);
      EndPart(copies);
    }
    EndPart(copy);
  }

  GangPaths paths_;
  IdVector<PartId, Part> parts_;
  std::vector<PartId> children_;
};

}  // namespace gangfit::detail
