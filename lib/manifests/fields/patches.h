// Edits copies of documents, for the kinds whose pod template is put together from several parts.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

#include "lib/scenario/document.h"

namespace gangfit::manifests {

Value Scalar(std::string text);

// Returns the value at the end of the keys, and first makes each map on the way that is missing.
Value& At(Value& root, std::initializer_list<std::string_view> keys);

// Replaces a value, and keeps the key that it has in its map.
void Replace(Value& old, Value with);

// Lays `patch` over `base`, as Kubernetes' strategic merge does. Maps are merged by key, and lists
// by their items' names. Any other list or value is replaced.
void Merge(Value& base, const Value& patch);

}  // namespace gangfit::manifests
