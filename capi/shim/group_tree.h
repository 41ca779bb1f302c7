// A tree of groups from its flat records, for a pending gang and for a running one.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "capi/gangfit.h"
#include "capi/shim/fields.h"
#include "capi/shim/records.h"
#include "gangfit/gang.h"
#include "gangfit/limits.h"

namespace gangfit::capi {

// Reads the fields of one group that Changes::gangs keeps.
inline Group ReadOutline(const Strings& text, const gangfit_group& record) {
  const std::uint32_t flags = record.flags;
  RequireKnownFlags(flags, GANGFIT_GROUP_HAS_MIN_REPLICAS | GANGFIT_GROUP_HAS_MIN_PODS |
                               GANGFIT_GROUP_HAS_MIN_GROUPS);
  Group group{
      .name = text(record.name),
      .replicas = record.replicas == 0 ? 1 : record.replicas,
      .min_replicas =
          ReadFlagged(record.min_replicas, flags & GANGFIT_GROUP_HAS_MIN_REPLICAS, "min_replicas"),
      .pods = record.pods,
      .min_pods = ReadFlagged(record.min_pods, flags & GANGFIT_GROUP_HAS_MIN_PODS, "min_pods"),
      .min_groups =
          ReadFlagged(record.min_groups, flags & GANGFIT_GROUP_HAS_MIN_GROUPS, "min_groups"),
      .topology = text(record.topology)};
  if ((record.exclusive_level.size | record.exclusive_key.size | record.exclusive_owner.size) != 0)
    group.exclusive = {text(record.exclusive_level), text(record.exclusive_key),
                       text(record.exclusive_owner)};
  if ((record.together_level.size | record.together_key.size) != 0)
    group.together = {text(record.together_level), text(record.together_key)};
  return group;
}

// Returns the root of the groups in `range`. `read` returns one group, without its children. A
// record's parent counts from the start of the range.
template <typename Read>
Group ReadTree(const Records<gangfit_group>& records, gangfit_range range, const Read& read) {
  if (range.count == 0) Refuse("groups is empty");
  struct Entry {
    Group group;
    std::size_t parent = 0;
    std::int64_t depth = 1;
  };
  std::vector<Entry> entries;
  entries.reserve(std::min(range.count, records.All().count));
  records.ForEach(range, [&](const gangfit_group& record) {
    if (record.parent != 0 && record.parent >= entries.size()) {
      Refuse("parent {} is not an earlier group", record.parent);
    }
    const std::int64_t depth = entries.empty() ? 1 : entries[record.parent].depth + 1;
    // The core refuses it too, but merely destroying a deep enough tree overflows the stack.
    if (depth > limits::kGangDepth) Refuse("past the limit of {} groups deep", limits::kGangDepth);
    entries.push_back({.group = read(record), .parent = record.parent, .depth = depth});
  });

  // Going backwards, each group is whole before it moves into its parent.
  for (std::size_t index = entries.size(); index-- > 0;) {
    Entry& entry = entries[index];
    std::reverse(entry.group.groups.begin(), entry.group.groups.end());
    if (index > 0) entries[entry.parent].group.groups.push_back(std::move(entry.group));
  }
  return std::move(entries.front().group);
}

}  // namespace gangfit::capi
