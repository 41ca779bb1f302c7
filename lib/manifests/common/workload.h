// A gang from a manifest, with all that its GangRequest cannot say.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/time/time.h"
#include "gangfit/gang.h"
#include "gangfit/manifests.h"
#include "gangfit/plan.h"
#include "lib/manifests/common/accounts.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/fields/notices.h"
#include "lib/manifests/fields/pod_labels.h"
#include "lib/manifests/fields/pod_spec.h"

namespace gangfit::manifests {

// The queues that a workload asks for, and how its scheduler treats its running pods.
struct Standing {
  std::string volcano_queue;
  std::string kai_queue;
  std::string local_queue;  // Kueue's
  // Whether Kueue has admitted it, so that its pods have their flavors' rules and its quota is
  // paid.
  bool is_admitted = false;
  bool has_admission = false;  // a Workload in the input says what it has been given

  // Whether it has a priority of its own, which its running pods then have too.
  bool has_priority = false;
  std::optional<bool> is_preemptible;  // if it says so itself
  bool is_kais = false;                // KAI schedules it
  bool restarts_together = false;
  bool never_preempts = false;
};

// One choice of Kueue's flavors for a gang.
struct FlavorChoice {
  // What it adds to the groups at a path and below.
  struct Addition {
    std::string path;
    Labels node_selector;
    std::vector<Toleration> tolerations;
    std::string topology;  // empty to keep theirs
  };

  std::string name;  // as in "flavor h100"
  std::vector<Addition> additions;
  Bill bill;
};

// Paths here have no copy numbers unless a comment says so.
struct Workload {
  // The pods of one leaf of the gang.
  struct Leaf {
    std::shared_ptr<const PodTemplate> pod;
    // Returns the labels of one copy's pods, given the copy numbers along its path.
    std::function<PodLabels(const std::vector<std::int64_t>&)> labels;
    Resources requests;  // as a quota counts them: with their defaults, and before any is a share
    Resources limits;
    std::int64_t created = 0;  // pending pods that the API server has admitted
    // The key of a spread constraint that the leaf's `spread_pods` is free to help with.
    std::string capped_key;
  };

  // Pods that Kueue admits as one, and gives one flavor of each resource.
  struct PodSet {
    std::string name;
    std::string path;
    std::vector<std::string> level_keys;  // that it asks for
    bool has_other_topologies = false;    // that would do as well, so only a flavor can choose
    Labels flavors;                       // by resource, once it is admitted
  };

  // A minimum of pods that any leaves may make up. The gang as it stands takes them from the first.
  struct Quorum {
    // What messages call it, where it is not evaluated.
    static constexpr const char* kRule = "the choice of which pods make up the minimum";

    std::int64_t pods = 0;
    std::map<std::string, std::int64_t> floors;  // by path: the pods or copies needed regardless
  };

  // A pending pod that has been promised room on a node.
  struct Promise {
    std::string node;
    Resources requests;
    std::int32_t priority = 0;  // it binds gangs up to this priority
  };

  using RulesByPath = std::map<std::string, std::set<std::string>>;

  InputGang input;
  std::string name_space;
  std::int64_t sequence = 0;
  std::string object;  // its key among owners
  bool is_accepted = false;
  absl::Time created = absl::InfiniteFuture();

  std::map<std::string, Leaf> leaves;  // only those that may get pods
  std::vector<std::pair<std::string, Notice>> notices;
  std::vector<PodSet> pod_sets;
  Standing standing;
  std::optional<Quorum> quorum;
  // The groups that lack pods for their minimums, each with a phrase that says so.
  std::map<std::string, std::string> shortfalls;
  // Groups whose `required` or spreads stand in for pod affinity, and may ask for more than it
  // does. Each has the function that takes those rules off it.
  std::vector<std::pair<std::string, void (*)(Group&)>> stand_ins;
  // The names of the pods' rules that have given a group its `required`, and its spreads.
  RulesByPath behind_required;
  RulesByPath behind_spreads;
  // The policies that wait for its claims to be read.
  std::vector<std::pair<std::string, DevicePolicy>> device_policies;
  std::vector<Promise> promises;
  std::set<std::string> spared_realms;  // whose pods its scheduler would not evict for it

  // The indexes of its running and done members, by their paths with no "[0]".
  std::map<std::string, std::vector<std::int32_t>> members;
  Bill bill;
  std::set<AccountId> paid_at_creation;      // those of the bill that its created pods have paid
  std::vector<FlavorChoice> flavor_choices;  // in the order to try them
  std::string barred;  // why its queue takes no pod of it whatever the room; empty if it does

  bool may_move = false;               // so its levels are read even if all its pods run
  Moves stated_moves = Moves::kNever;  // by the annotation that gangfit's plugins read
  std::string unread_rule;  // a hard one that was passed over, as it binds only pods that run

  // Records that a plan does not honour `rule`. Use NoteIgnored instead if the rule has a field.
  void NoteRule(const std::string& path, const std::string& rule, Effect effect = Effect::kMayBar) {
    notices.emplace_back(path, Notice{rule, "", effect});
  }

  // Takes the rules of `stand_ins` off a copy of the gang.
  void DropStandIns(Group& copy) const {
    for (const auto& [stem, drop] : stand_ins) drop(GroupAt(copy, stem));
  }

  // Returns what the gang pays with one choice of flavors.
  [[nodiscard]] Bill BillWith(const FlavorChoice& choice) const {
    Bill whole = bill;
    whole.insert(choice.bill.begin(), choice.bill.end());
    return whole;
  }

  // Gives it its verdict without a search.
  void Rule(Verdict verdict, Reason reason, std::string message) {
    input.ruling =
        Plan{.gang = name(), .verdict = verdict, .reason = reason, .message = std::move(message)};
  }

  Gang& gang() { return input.request.gang; }
  Group& root() { return input.request.gang.root; }
  [[nodiscard]] const Group& root() const { return input.request.gang.root; }
  [[nodiscard]] const std::string& name() const { return root().name; }
  // Returns whether it is only a name with a ruling.
  [[nodiscard]] bool has_no_pods() const { return root().pods == 0 && root().groups.empty(); }
};

}  // namespace gangfit::manifests
