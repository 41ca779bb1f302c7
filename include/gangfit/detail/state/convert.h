// Converts between the public values and the records that a State stores.
#pragma once

#include <memory>

#include "absl/time/time.h"
#include "absl/types/span.h"
#include "gangfit/detail/base/packed_labels.h"
#include "gangfit/detail/base/resources.h"
#include "gangfit/detail/state/records.h"
#include "gangfit/model.h"
#include "gangfit/plan.h"

namespace gangfit::detail {

// REQUIRES: `names` and `setup` have all the node's resources and tables.
NodePtr ToRecord(const Node& node, const ResourceNames& names, const SharingSetup& setup,
                 LabelPacker& packer, std::shared_ptr<const Node> if_fresh = nullptr);

// Returns a pod's record. It leaves out the resources that
// `names` lacks: no node has those, so they bear on no plan.
PodPtr ToRecord(const Pod& pod, const ResourceNames& names);

// Returns a copy to change before it is shared.
std::shared_ptr<PodRecord> CopyOf(const PodRecord& pod);

BudgetPtr ToRecord(DisruptionBudget budget);

// Returns the part of a gang that matters once it runs: its shape, its minimums and its keys.
Group OutlineOf(const Group& group);

OutlinePtr ToRecord(const Group& gang);

// Returns the change that sets the hold, or that removes it if it has expired or has no nodes.
Change ToChange(Hold hold, absl::Time now);

// Returns the change that leaves a placed gang holding only the nodes of its plan's hold that its
// pods do not use.
Change HoldAfter(const Plan& plan, absl::Time now);

Resources ToResources(absl::Span<const Amount> amounts, const ResourceNames& names);

// Undoes ResourceNames::Demand.
Resources ToRequests(const Amounts& demand, const ResourceNames& names);

Node ToNode(const NodeRecord& record, const ResourceNames& names);

Pod ToPod(const PodRecord& record, const ResourceNames& names);

}  // namespace gangfit::detail
