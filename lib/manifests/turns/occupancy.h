// Where pods are, by their labels, as gangs are placed and pods evicted.
//
// Every rule between pods asks how many of some pods each domain of a node label has. A Tally keeps
// one such count. Making one costs by the distinct label sets in the namespaces that it selects,
// and from then on each pod that comes or goes updates the tallies that count it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "gangfit/model.h"
#include "lib/manifests/common/node_rules.h"
#include "lib/manifests/common/surroundings.h"

namespace gangfit::manifests {

// The values of one node label, numbered from 0.
struct LabelDomains {
  static constexpr std::size_t kNone = SIZE_MAX;

  std::string key;
  std::vector<std::size_t> of_node;  // kNone for a node that lacks the label
  std::size_t count = 0;
};

// A running pod, or one that an earlier plan has placed.
struct Occupant {
  std::size_t node = 0;
  const Pod* pod = nullptr;  // null for a placed one
  bool is_present = false;
};
using OccupantId = std::size_t;

struct Tally {
  const LabelDomains* domains = nullptr;
  // It counts the pods that all of these select. A ban counts those that have its term instead, and
  // its one selector is that of the pods that they repel.
  std::vector<PodSelector> selectors;
  // For a spread constraint: the nodes that count. Pods that are terminating then do not.
  const std::vector<bool>* eligible = nullptr;

  std::vector<std::int64_t> counts;  // by domain
  std::int64_t total = 0;
  std::vector<OccupantId> occupants;  // some may be absent, or on nodes that do not count

  [[nodiscard]] std::int64_t Around(std::size_t node) const {
    const std::size_t domain = domains->of_node[node];
    return domain == LabelDomains::kNone ? 0 : counts[domain];
  }
};

class Occupancy {
 public:
  // It borrows all three. `pods` are those that `around` knows by their positions.
  Occupancy(const std::vector<Node>& nodes, const std::vector<Pod>& pods,
            const Surroundings& around);
  Occupancy(const Occupancy&) = delete;
  Occupancy& operator=(const Occupancy&) = delete;

  [[nodiscard]] const std::vector<Node>& nodes() const { return *nodes_; }
  [[nodiscard]] const Surroundings& around() const { return *around_; }
  [[nodiscard]] const std::map<std::string, Tally>& bans() const { return bans_; }
  const Occupant& operator[](OccupantId id) const { return entries_[id].occupant; }
  // REQUIRES: there is such a node.
  [[nodiscard]] std::size_t NodeNamed(const std::string& name) const {
    return node_positions_.at(name);
  }
  [[nodiscard]] std::optional<OccupantId> FindPod(const std::string& name);
  const NodeRules& node_rules();
  const LabelDomains& DomainsOf(const std::string& key);

  // Selectors must be filled in. Each result lasts as long as this object.
  Tally& Counting(std::vector<PodSelector> selectors, const std::string& key,
                  const std::vector<bool>* eligible = nullptr);
  Tally& BanOf(const PodSelector& selector, const std::string& key);
  const std::vector<bool>* Intern(std::vector<bool> nodes) {
    return &node_sets_.try_emplace(std::move(nodes), node_sets_.size()).first->first;
  }

  // Adds a placed pod that has these bans.
  OccupantId Add(const PodLabels& labels, std::size_t node, const std::vector<Tally*>& bans);
  void SetPresent(OccupantId id, bool is_present);
  // Makes a running pod present as `pod`, which it borrows, on that one's node.
  void Move(OccupantId id, const Pod& pod);

  // Takes back the pods that were added since `mark`.
  [[nodiscard]] std::size_t Mark() const { return entries_.size(); }
  void UndoTo(std::size_t mark);

 private:
  // The pods with one set of labels.
  struct Kind {
    const PodLabels* labels = nullptr;
    std::vector<OccupantId> occupants;
    std::vector<Tally*> tallies;
  };

  struct Entry {
    Occupant occupant;
    Kind* kind = nullptr;
    std::vector<Tally*> bans;
  };

  [[nodiscard]] bool Selects(const Tally& tally, const PodLabels& labels) const;
  Kind& KindOf(const PodLabels* labels);
  OccupantId Add(Kind& kind, const Occupant& occupant, const std::vector<Tally*>& bans);
  static void Count(const Occupant& occupant, std::int64_t step, Tally& tally);

  const std::vector<Node>* nodes_;
  const Surroundings* around_;
  std::unordered_map<std::string_view, std::size_t> node_positions_;
  std::optional<NodeRules> node_rules_;
  std::map<std::string, LabelDomains> domains_;
  std::map<std::vector<bool>, std::size_t> node_sets_;  // each with its number

  std::vector<Entry> entries_;
  std::unordered_map<std::string_view, OccupantId> by_name_;  // filled when it is first needed
  std::unordered_set<PodLabels, HashOfLabels> new_labels_;
  std::unordered_map<const PodLabels*, Kind> kinds_;
  std::map<std::string, std::vector<Kind*>> kinds_by_namespace_;
  std::map<std::string, Tally> tallies_;
  std::map<std::string, Tally> bans_;
};

}  // namespace gangfit::manifests
