// Between the public values and the records that a State stores.
#pragma once

#include "absl/time/time.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/packed_labels.h"
#include "gangfit/detail/base/resources.h"
#include "gangfit/detail/state/records.h"
#include "gangfit/model.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// `names` and `setup` must have all the node's resources and tables.
NodePtr ToRecord(const Node& node, const ResourceNames& names, const SharingSetup& setup,
                 LabelPacker& packer);

// Leaves out the resources that `names` lacks. No node has those, so they bear on no plan.
PodPtr ToRecord(const Pod& pod, const ResourceNames& names, bool reserved = false);

Group OutlineOf(const Group& group);

OutlinePtr ToRecord(const Group& gang);

// A hold that has expired or has no nodes is a removal.
Change ToChange(Hold hold, absl::Time now);

// What is left of a placed plan's hold once its pods have their room.
Change HoldAfter(const Plan& plan, absl::Time now);

Resources ToResources(absl::Span<const Amount> amounts, const ResourceNames& names);

Resources ToRequests(const Amounts& demand, const ResourceNames& names);

Node ToNode(const NodeRecord& record, const ResourceNames& names);

Pod ToPod(const PodRecord& record, const ResourceNames& names);

}  // namespace gangfit::detail
