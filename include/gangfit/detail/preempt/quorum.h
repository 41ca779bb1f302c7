// Which parts of a running gang are met, as its pods come and go.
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

// A copy, or all copies of a group. Ids are in pre-order, so those under a part follow it.
using PartId = Id<struct PartTag>;

class Quorum {
 public:
  // With no pods. Borrows `root`.
  explicit Quorum(const Group& root) : paths_(root) { AddCopy(root, PartId()); }

  [[nodiscard]] bool IsMet() const { return parts_[PartId(0)].met(); }
  // Whether it is a single leaf that could lose two pods.
  [[nodiscard]] bool IsLoose() const {
    return parts_.size() == 1 && parts_[PartId(0)].have > parts_[PartId(0)].minimum + 1;
  }
  [[nodiscard]] PartId End(PartId part) const { return parts_[part].end; }

  // Not valid if the gang has no such pod.
  [[nodiscard]] PartId Leaf(std::string_view path, std::int32_t index) const {
    PartId at(0);
    const Group* leaf = paths_.Follow(path, [&](std::size_t child, std::size_t copy) {
      const PartId first(children_[parts_[at].first_child + child].index() + 1);
      at = PartId(first.index() + copy * (End(first).index() - first.index()));
    });
    return leaf != nullptr && index >= 0 && index < leaf->pods ? at : PartId();
  }

  // `step` is 1 or -1.
  void Count(PartId leaf, std::int32_t step) {
    GANGFIT_ASSERT(step == 1 || step == -1);
    for (PartId at = leaf; at.valid(); at = parts_[at].parent) {
      const bool was_met = parts_[at].met();
      parts_[at].have += step;
      if (parts_[at].met() == was_met) return;
    }
  }

  // The broadest part around the leaf that is not met, were the leaf to have `step` more pods. All
  // pods under it have to go. Not valid if there is none.
  [[nodiscard]] PartId Broken(PartId leaf, std::int32_t step = 0) const {
    PartId broken;
    for (PartId at = leaf; at.valid(); at = parts_[at].parent) {
      const Part& part = parts_[at];
      const bool met = part.have + step >= part.minimum;
      if (!met) broken = at;
      if (met == part.met()) step = 0;
    }
    return broken;
  }

 private:
  struct Part {
    PartId parent;
    PartId end;
    std::int32_t minimum = 0;
    std::int32_t have = 0;          // pods, or children that are met
    std::uint32_t first_child = 0;  // of a copy, in children_

    [[nodiscard]] bool met() const { return have >= minimum; }
  };

  PartId Open(PartId parent, std::int64_t minimum) {
    parts_.push_back({.parent = parent, .minimum = static_cast<std::int32_t>(minimum)});
    return PartId(parts_.size() - 1);
  }

  void Close(PartId id) {
    Part& part = parts_[id];
    part.end = PartId(parts_.size());
    if (part.parent.valid() && part.met()) ++parts_[part.parent].have;
  }

  void AddCopy(const Group& group, PartId parent) {
    const PartId copy =
        Open(parent, group.groups.empty() ? group.min_pods.value_or(group.pods)
                                          : group.min_groups.value_or(std::ssize(group.groups)));
    std::size_t next = children_.size();
    parts_[copy].first_child = static_cast<std::uint32_t>(next);
    children_.resize(next + group.groups.size());
    for (const Group& child : group.groups) {
      const PartId copies = Open(copy, child.min_replicas.value_or(child.replicas));
      children_[next++] = copies;
      for (std::int64_t i = 0; i < child.replicas; ++i) AddCopy(child, copies);
      Close(copies);
    }
    Close(copy);
  }

  GangPaths paths_;
  IdVector<PartId, Part> parts_;
  std::vector<PartId> children_;
};

}  // namespace gangfit::detail
