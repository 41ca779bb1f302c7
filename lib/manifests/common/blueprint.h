// A workload that is made from pod templates, in the terms that all such kinds share. The reader of
// a kind says where its templates and counts are, each scheduler's dialect adds what its labels and
// annotations ask for, and BuildGang does the rest.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gangfit/model.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/members.h"
#include "lib/manifests/common/object.h"
#include "lib/manifests/fields/notices.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

// The levels of one group.
struct Levels {
  std::string topology;
  std::string required;
  std::string preferred;
  bool needs_all_labels = false;  // it uses no node that lacks a label of the topology
};

// Gives each copy of some pods a domain to itself, as the webhooks of JobSet and LeaderWorkerSet
// do.
struct Exclusion {
  std::string key;    // of the nodes' label
  std::string label;  // that the controller gives a value for each copy
  bool spans_namespaces = false;
};

// Runs of consecutive pods, each of which has levels of its own.
struct Slices {
  std::int64_t size = 1;
  Levels levels;
  Field where;
};

// Pods that are made from one template.
struct PodSet {
  std::string name;
  Field pod_template;     // with `metadata` and `spec`
  std::int64_t pods = 1;  // of each copy
  std::int64_t copies = 1;
  std::optional<std::int64_t> minimum;  // of pods; nothing means all
  bool has_whole_copies = false;        // even its only copy gets all its pods or none

  Members members;
  Labels labels;  // that the controller adds
  // The labels that number a pod's copy and its place in that, if there are any.
  std::string copy_label;
  std::string index_label;
  std::int64_t first_index = 0;
  // The labels whose value is the prefix and then the number of the copy.
  std::vector<std::string> copy_name_labels;
  std::string copy_name_prefix;

  Levels levels;               // of all its pods
  Levels copy_levels;          // of each copy
  std::vector<Slices> slices;  // the widest first
  std::optional<Exclusion> exclusion;
  std::vector<std::string> level_keys;  // that it asks Kueue for
  bool has_other_topologies = false;    // that would do as well, so only a flavor can choose

  // Sets with the same `shared_group` lie under a group of that name, and so are one copy for an
  // exclusion. The first of them gives its levels.
  std::string shared_group;
  Levels shared_levels;

  [[nodiscard]] std::int64_t size() const { return pods * copies; }
  [[nodiscard]] Field annotations() const { return pod_template["metadata"]["annotations"]; }
};

// One gang of a workload.
struct Blueprint {
  std::string name;
  std::vector<PodSet> sets;
  std::optional<std::int64_t> minimum;  // of pods of any sets, in place of theirs
  Levels levels;
  std::optional<Exclusion> exclusion;
  std::string priority_class;
  std::optional<std::int32_t> priority;  // in place of any class
  Standing standing;
  std::optional<Field> network_topology;  // Volcano's, if the kind has a field for it

  bool is_one_leaf = false;  // its only set is the root
  // Unless a scheduler makes it one, it is left to its pods once it has any, and to wait while it
  // is suspended.
  bool is_a_gang = true;
  bool is_suspended = false;
  bool has_succeeded_in_part = false;
  bool is_unknown = false;  // its pods cannot be known, for the reason that is first in `ignored`

  IgnoredRules ignored;
  std::set<std::string, std::less<>> honoured;  // the annotations that a dialect has read

  [[nodiscard]] std::int64_t size() const;
  // Returns whether all its pods run, so that none of its rules is needed.
  [[nodiscard]] bool RunsWhole() const;
};

// An object that is being read into blueprints.
class Source {
 public:
  Source(const Object& of, const Field& at, Members own, Collection& into)
      : object(of), root(at), metadata(at["metadata"]), pods(std::move(own)), out(into) {}
  Source(const Source&) = delete;
  Source& operator=(const Source&) = delete;

  // Returns a field of a value that a reader has put together. It lasts as long as this source.
  Field Keep(Value value);
  // Refuses the object if a kept value has a fault.
  void ReportFaults() const;

  // Returns its pods whose label has the value, in any case.
  [[nodiscard]] Members PodsWith(std::string_view label, std::string_view value) const;

  // Returns the label or annotation of the object or else of a template, which may be absent.
  [[nodiscard]] Field Find(std::string_view section, std::string_view key,
                           const Blueprint& blueprint) const;

  const Object& object;
  Field root;
  Field metadata;  // whose labels and annotations speak to schedulers
  Members pods;    // that are in no gang
  Collection& out;

 private:
  std::deque<Value> values_;
  std::deque<Document> documents_;
};

// Returns a count of pods or copies, which may be 0.
std::int64_t ReadCount(const Field& field, std::int64_t by_default = 1);

// Warns if the input has some of the pods of a workload that is left to its pods, but not all.
void NoteMissingPods(const Source& source, std::int64_t wanted);

// Adds the blueprint's gang, if it has any pod, and returns it or null.
Workload* BuildGang(Blueprint blueprint, const Source& source);

// Returns the labels that the pods of the set will have.
PodLabels LabelsOf(const PodSet& set, const Object& object);

}  // namespace gangfit::manifests
