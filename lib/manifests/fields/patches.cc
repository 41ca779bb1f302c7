#include "lib/manifests/fields/patches.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <utility>

namespace gangfit::manifests {
namespace {

bool HasNamedItems(const Value& list) {
  return list.kind == Value::Kind::kList &&
         std::all_of(list.children.begin(), list.children.end(),
                     [](const Value& item) { return item.Find("name") != nullptr; });
}

}  // namespace

Value Scalar(std::string text) { return {.kind = Value::Kind::kScalar, .text = std::move(text)}; }

Value& At(Value& root, std::initializer_list<std::string_view> keys) {
  Value* at = &root;
  for (const std::string_view key : keys) {
    if (at->kind != Value::Kind::kMap) Replace(*at, {Value::Kind::kMap, at->line});
    const auto found = std::find_if(at->children.begin(), at->children.end(),
                                    [&](const Value& child) { return child.key == key; });
    at = found != at->children.end()
             ? &*found
             : &at->children.emplace_back(Value{.line = at->line, .key = std::string(key)});
  }
  return *at;
}

void Replace(Value& old, Value with) {
  with.key = std::move(old.key);
  old = std::move(with);
}

void Merge(Value& base, const Value& patch) {
  if (patch.kind == Value::Kind::kMap) {
    for (const Value& child : patch.children) Merge(At(base, {child.key}), child);
  } else if (HasNamedItems(base) && HasNamedItems(patch)) {
    for (const Value& item : patch.children) {
      const auto same = std::find_if(
          base.children.begin(), base.children.end(),
          [&](const Value& each) { return each.Find("name")->text == item.Find("name")->text; });
      if (same == base.children.end()) {
        base.children.push_back(item);
      } else {
        Merge(*same, item);
      }
    }
  } else if (patch.kind != Value::Kind::kNull) {
    Replace(base, patch);
  }
}

}  // namespace gangfit::manifests
