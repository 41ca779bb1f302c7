// The devices that ResourceClaims have been given, and the running pods that have those.
#pragma once

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/object.h"
#include "lib/manifests/dra/slices.h"

namespace gangfit::manifests {

// Claims and pods go by their qualified names.
class Allocations {
 public:
  struct Allocation {
    struct Result {
      PoolName pool;
      std::string device;
      std::string request;
    };
    std::vector<Result> results;
    std::vector<AffinityTerm> node_terms;
    std::set<std::string> users;
    bool is_for_extended_resources = false;  // the scheduler has made it for a pod's plain requests
    bool is_held = false;                    // the pods of the cluster now name all its devices
    Origin origin;
  };

  void ReadClaim(const Object& object, const Field& root);
  void VisitPod(const Object& object, const Field& root, const Pod& pod);

  // Gives each allocated device to the running pods of its claim. A claim that something else keeps
  // gets a pod record of its own. `shared` are the claims that pending pods name.
  void Give(const std::set<std::string>& shared, ResourceSlices& slices, Collection& out);

  // Returns null if the claim is not allocated.
  [[nodiscard]] const Allocation* Find(const std::string& claim) const;

  // Returns a running pod on one of these nodes that has a claim that the input lacks, or the empty
  // string.
  [[nodiscard]] std::string PodWithUnknownClaims(const std::set<std::string>& nodes) const;

  // Returns whether a claim that was made for this pending pod is allocated already.
  [[nodiscard]] bool IsPartlyServed(const std::string& pod) const;

 private:
  // A running pod that has claims.
  struct Claimant {
    std::string node;
    std::size_t claims = 0;
    std::set<std::string> known;  // those of them that are in the input
  };

  void NoteKnownClaims();

  std::map<std::string, Allocation> allocations_;
  std::set<std::string> known_;                            // every claim of the input
  std::map<std::string, std::set<std::string>> named_by_;  // the running pods that name each claim
  std::map<std::string, Claimant> claimants_;
  std::multimap<std::string, std::string> made_for_;  // the claims of each pending pod
};

}  // namespace gangfit::manifests
