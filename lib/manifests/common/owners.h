// Which objects own which. Objects are known by the keys of Object::Key.
#pragma once

#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "lib/manifests/common/object.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

// Returns the owners that an object's references name, and then those that its labels do. A
// controller labels all that it makes, so those reach past objects that are not in the input.
std::vector<std::string> OwnersOf(const PodLabels& labels);

// Returns the qualified name of the topmost of those, or the empty string if there is none.
std::string JobOf(const PodLabels& labels);

// The owners of all objects but pods, which Members finds by their labels.
class Owners {
 public:
  // Records the owners of any object that is not a Pod.
  void Add(const Object& object, const Value& value);
  void Link(const std::string& owner, const std::string& owned);
  // Records that a pod, in any phase, has these labels.
  void AddPod(const PodLabels& labels);

  [[nodiscard]] bool Has(const std::string& key) const { return owners_.contains(key); }
  [[nodiscard]] bool OwnsAnything(const std::string& key) const;
  [[nodiscard]] bool OwnsA(const std::string& key, std::string_view kind) const;

  // Returns the object's own owners.
  [[nodiscard]] std::vector<std::string> Of(const std::string& key) const;
  // Both include the object itself, which comes first.
  [[nodiscard]] std::vector<std::string> Above(const std::string& key) const;
  [[nodiscard]] std::vector<std::string> Below(const std::string& key) const;

  // Records that the object has its gangs or needs none, and so stands for all that it owns.
  void Settle(const std::string& key) { settled_.insert(key); }
  // Returns whether the object or one above it is settled.
  [[nodiscard]] bool IsSettled(const std::string& key) const;

 private:
  using Links = std::unordered_map<std::string, std::vector<std::string>>;
  static std::vector<std::string> Reach(const Links& links, const std::string& from);

  Links owners_;
  Links owned_;
  std::unordered_set<std::string> owners_of_pods_;
  std::unordered_set<std::string> settled_;
};

}  // namespace gangfit::manifests
