// The devices of ResourceSlices, and the nodes that reach them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "gangfit/gang.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/dra/device_facts.h"

namespace gangfit::manifests {

using PoolName = std::pair<std::string, std::string>;  // with its driver first

struct SliceDevice {
  DeviceFacts facts;
  Device device;  // as its nodes list it
  std::string node_name;
  std::vector<AffinityTerm> node_terms;  // with no name either, every node reaches it
  std::vector<std::size_t> nodes;        // that reach it, by position
  std::string unread;  // why no node lists it although some reach it; empty if they do
};

// The slices of the newest generation of each pool.
class ResourceSlices {
 public:
  void Read(const Field& spec);

  // Leaves out the pools that lack a slice or repeat a name, as Kubernetes does, and gives each
  // device of the others its nodes and its id.
  void Locate(Collection& out);

  // Lists each device on its nodes, with the counters that it consumes.
  void List(Collection& out) const;

  // Takes what an allocated device that no node lists consumes off its pool's counters.
  void Withhold(const PoolName& pool, SliceDevice& entry);

  // Returns the name of a pool that was left out, or the empty string.
  [[nodiscard]] const std::string& pool_left_out() const { return pool_left_out_; }

  // Returns whether the input has no slice.
  [[nodiscard]] bool empty() const { return pools_.empty() && pool_left_out_.empty(); }
  [[nodiscard]] bool HasDriver(const std::string& driver) const;
  [[nodiscard]] SliceDevice* Find(const PoolName& pool, const std::string& name);

  // Calls `visit` on the pool, the name and the entry of each device.
  template <class Visit>
  void ForEach(const Visit& visit) {
    for (auto& [pool_name, pool] : pools_) {
      for (auto& [name, entry] : pool.devices) visit(pool_name, name, entry);
    }
  }

 private:
  struct Pool {
    std::int64_t generation = -1;
    std::int64_t missing = 0;  // slices
    Origin origin;
    std::vector<std::pair<std::string, SliceDevice>> devices;  // in the slices' order
    Resources counters;
  };

  // Returns why the pool must be left out, or the empty string.
  static std::string FaultOf(const Pool& pool);
  static void FindUnread(Pool& pool);

  std::map<PoolName, Pool> pools_;
  std::string pool_left_out_;
};

// Returns a device's taint, or nothing if it bars no claim.
std::optional<Taint> ReadDeviceTaint(const Field& taint);

}  // namespace gangfit::manifests
