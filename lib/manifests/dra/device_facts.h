// What a selector can read of a device.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace gangfit::manifests {

struct DeviceFacts {
  enum class Type : std::uint8_t { kString, kInt, kBool, kVersion, kQuantity, kOther };
  struct Fact {
    Type type = Type::kOther;
    std::string text;
  };

  std::string driver;
  bool allows_several_claims = false;
  // Each goes by its full name, as in "gpu.nvidia.com/productName".
  std::map<std::string, Fact> attributes;
  std::map<std::string, Fact> capacity;

  // A name with no domain is in the driver's.
  [[nodiscard]] std::string FullName(const std::string& name) const {
    return name.find('/') == std::string::npos ? driver + "/" + name : name;
  }
};

}  // namespace gangfit::manifests
