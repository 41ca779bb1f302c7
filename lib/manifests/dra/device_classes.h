// Which devices a class and some further selectors select. The core knows no CEL, so each selection
// becomes an attribute that just those devices have.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "lib/manifests/common/collection.h"
#include "lib/manifests/dra/slices.h"

namespace gangfit::manifests {

// Returns the expressions of a list of device selectors.
std::vector<std::string> ReadExpressions(const Field& selectors);

// What is known of the devices that one request matches.
struct DeviceMatch {
  std::string attribute;            // that each of them has; empty if they cannot be known
  std::set<std::string> resources;  // of those
  std::vector<Notice> doubts;
  std::int64_t most_on_a_node = 0;
};

// It borrows the slices, and marks their devices.
class DeviceClasses {
 public:
  explicit DeviceClasses(ResourceSlices& slices) : slices_(&slices) {}

  void Read(const std::string& name, const Field& spec);

  [[nodiscard]] const ResourceSlices& slices() const { return *slices_; }

  // The result lasts as long as this object.
  const DeviceMatch& Match(const std::string& device_class,
                           const std::vector<std::string>& expressions);

  // Gives devices their resources, and nodes the extended ones that classes offer. Returns the
  // doubts about each of those. It must come before any other Match.
  std::map<std::string, std::vector<Notice>> NameResources(Collection& out);

 private:
  struct DeviceClass {
    std::vector<std::string> expressions;
    std::string extended_resource;
  };

  DeviceMatch Mark(const std::vector<std::string>& expressions);

  ResourceSlices* slices_;
  std::map<std::string, DeviceClass> classes_;
  std::map<std::vector<std::string>, DeviceMatch> matches_;  // by the class and the expressions
  int marks_ = 0;
};

}  // namespace gangfit::manifests
