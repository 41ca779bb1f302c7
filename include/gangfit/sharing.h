// Parts of devices: what a pod asks for, how hardware can be cut, and how parts are packed.
// docs/sharing.md has the rules.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

#include <vector>

namespace gangfit {

// One container's part of each of `count` different devices. It takes none of `allocatable`.
struct Share {
  std::string resource;
  std::int32_t count = 1;
  // At most one of these three. With none, it takes all the memory.
  std::optional<std::int64_t> memory;
  std::optional<std::int32_t> memory_percent;  // of each device's own, rounded down
  std::string profile;                         // a hardware partition; it then has no `cores`
  std::int32_t cores = 0;                      // percent; at 100 it is alone on the device

  // Names match exactly, and an empty list bars nothing.
  std::vector<std::string> models;
  std::vector<std::string> deny_models;
  std::vector<std::string> ids;
  std::vector<std::string> deny_ids;
  bool operator==(const Share&) const = default;
};

// A partition covers the slots [start, start + size), all below 64, and overlaps no other.
struct PartitionProfile {
  std::int32_t size = 1;
  std::vector<std::int32_t> starts;
  bool operator==(const PartitionProfile&) const = default;
};

using PartitionTable = std::map<std::string, PartitionProfile>;  // by the profile's name

// One size of a device, or one kind of instance in a layout.
struct Template {
  std::string name;
  std::int64_t memory = 0;
  std::int32_t count = 1;  // only in a layout
  bool operator==(const Template&) const = default;
};

// A fixed set of up to 64 instances. A device that has one in use keeps that layout.
struct Layout {
  std::string name;
  std::vector<Template> instances;
  bool operator==(const Layout&) const = default;
};

// Rounds a share's memory up. It has either `sizes` or `layouts`.
struct TemplateTable {
  // A share takes the smallest that is large enough. Above the largest, or with a count above 1, it
  // takes the whole device. A pod's containers do not meet on one device.
  std::vector<Template> sizes;
  // A share takes one free instance that is large enough, by choice the smallest of the first
  // layout.
  std::vector<Layout> layouts;
  bool operator==(const TemplateTable&) const = default;
};

// How often pods of one kind come. A whole device is a share with all the memory.
struct MixEntry {
  Share share;
  std::int64_t cpu = 0;  // its request, in thousandths
  std::int64_t memory = 0;
  std::int64_t pods = 1;  // a weight
  bool operator==(const MixEntry&) const = default;
};

// How a share chooses among the nodes and devices on which it fits.
enum class SharePolicy : std::uint8_t {
  kLeastFragmentation,  // keeps the most room that the mix of requests can use
  kBinpack,             // the fullest node and device
  kSpread,              // the emptiest
};

}  // namespace gangfit
