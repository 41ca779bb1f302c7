#include "lib/manifests/common/object.h"

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

std::string Object::Qualify(const std::string& bare) const { return Qualified(name_space, bare); }

Document Object::Open(const Value& value) const {
  return {value, file, kind + " \"" + Qualify(name) + "\""};
}

bool Object::Is(std::string_view group, std::string_view wanted_kind) const {
  return api_group == group && kind == wanted_kind;
}

std::string Object::Key() const { return OwnerKey(name_space, OwnerKind(api_group, kind), name); }

std::string OwnerKey(std::string_view name_space, std::string_view kind, std::string_view name) {
  return std::string(name_space).append("/").append(kind).append("/").append(name);
}

void DeferredObjects::Add(const Object& object, const Value& value) {
  objects_.emplace_back(object, value);
}

absl::Status DeferredObjects::ForEach(ObjectReader read) const {
  for (const auto& [object, value] : objects_) {
    Document document = object.Open(value);
    read(object, document.root());
    if (!document.status().ok()) return document.status();
  }
  return absl::OkStatus();
}

}  // namespace gangfit::manifests
