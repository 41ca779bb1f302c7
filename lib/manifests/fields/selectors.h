// Label selectors, checked as the API server checks them.
#pragma once

#include <string_view>

#include "gangfit/gang.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

bool IsLabelValue(std::string_view text);

// Returns whether `key` is a name, after an optional DNS subdomain and a slash.
bool IsLabelKey(std::string_view key);

bool IsComparison(LabelOperator op);

// Refuses, at `where`, a key or a number of values that the API server takes in no selector.
void CheckRequirements(const AffinityTerm& term, const Field& where);

// Reads `matchLabels` and `matchExpressions` as one term. A term with no requirement selects
// everything.
AffinityTerm ReadUncheckedSelector(const Field& selector);

// As ReadUncheckedSelector, but refuses what Kubernetes does not accept as a label selector.
AffinityTerm ReadSelector(const Field& selector);

}  // namespace gangfit::manifests
