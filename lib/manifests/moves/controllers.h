// What a pod's controller does once the pod is evicted.
//
// A replica is simply made again. A job's pod loses its work, and its eviction counts as a failure,
// so it moves only if its owner has said that it may, and the job would outlive that.
#pragma once

#include <string>
#include <unordered_map>

#include "lib/manifests/common/object.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/manifests/fields/restart.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

class Controllers {
 public:
  // What one object's spec and status say.
  struct Facts {
    bool expects_evictions = false;
    bool restarts_together = false;
    std::string objection;  // as Restart::stays
  };

  // Takes any object but a Pod or a Node. Its faults are for its own reader to find.
  void Add(const Object& object, const Value& value);

  // Adds to `restart` why the pod stays, or the object that would tell. Returns the qualified name
  // of the pods that restart together with it, or the empty string if it restarts alone.
  std::string Judge(const PodLabels& labels, Restart& restart) const;

 private:
  [[nodiscard]] const Facts* Find(const std::string& key) const;
  void JudgeJob(const PodLabels& labels, Restart& restart) const;

  std::unordered_map<std::string, Facts> facts_;  // by the objects' keys
};

}  // namespace gangfit::manifests
