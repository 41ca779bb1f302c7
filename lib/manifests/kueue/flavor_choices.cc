#include "lib/manifests/kueue/flavor_choices.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_join.h"
#include "gangfit/detail/base/format.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/common/tenants.h"
#include "lib/manifests/common/topologies.h"

namespace gangfit::manifests {
namespace {

double AmountOf(const Resources& requests, const std::string& resource) {
  return Tenant{.requests = &requests}.Request(resource);
}

class FlavorChooser {
 public:
  FlavorChooser(Workload& workload, const KueueQueues& queues, const LabelTopologies& topologies,
                const Collection& out)
      : workload_(&workload), queues_(&queues), topologies_(&topologies), out_(&out) {}

  void Run() {
    if (workload_->pod_sets.empty()) {
      for (const auto& [path, leaf] : workload_->leaves)
        workload_->pod_sets.push_back({.path = path});
    }
    if (workload_->standing.is_admitted) {
      KeepAssignedFlavors();
    } else if (FindQueue()) {
      SpareOtherQueues();
      for (const Workload::PodSet& set : workload_->pod_sets) AddSlots(set);
      if (workload_->barred.empty()) ListChoices();
    }
    for (const Workload::PodSet& set : workload_->pod_sets) {
      if (set.has_other_topologies && workload_->flavor_choices.empty())
        workload_->NoteRule(set.path,
                            "the choice among topologies that have " + set.level_keys.front(),
                            Effect::kEither);
    }
  }

 private:
  static constexpr std::size_t kMostChoices = 64;

  // One resource group of one pod set, with the flavors that it may get.
  struct Slot {
    const Workload::PodSet* set;
    const QuotaHolder::ResourceGroup* group;
    std::vector<std::string> flavors;
  };

  bool FindQueue() {
    const std::string name = Qualified(workload_->name_space, workload_->standing.local_queue);
    const auto local = queues_->local_queues.find(name);
    const auto queue = local == queues_->local_queues.end()
                           ? queues_->cluster_queues.end()
                           : queues_->cluster_queues.find(local->second.cluster_queue);
    if (queue == queues_->cluster_queues.end()) {
      const auto has_rules = [](const auto& flavor) {
        return !flavor.second.labels.empty() || !flavor.second.tolerations.empty();
      };
      if (std::any_of(queues_->flavors.begin(), queues_->flavors.end(), has_rules))
        workload_->NoteRule("",
                            Missing("the flavors of queue", name, "localqueues and clusterqueues"),
                            Effect::kMayTolerate);
      return false;
    }
    std::tie(queue_name_, queue_) = std::pair(queue->first, &queue->second);
    if (local->second.is_stopped || queue_->is_stopped)
      workload_->barred = detail::Format("waits in queue {}, which is on hold", name);
    const PodSelector selector{.namespace_selector = queue_->namespaces};
    const bool is_known = out_->around.namespaces.contains(workload_->name_space);
    const bool is_selected = selector.Matches(
        PodLabels().With(kNamespaceKey, workload_->name_space), out_->around.namespaces);
    if (!is_selected && queue_->namespaces && !is_known) {
      workload_->NoteRule("", Missing("namespaceSelector of its queue on Namespace",
                                      workload_->name_space, "namespaces"));
    } else if (!is_selected && queue_->namespaces) {
      workload_->barred =
          detail::Format("is in a namespace that ClusterQueue {} does not select", queue_name_);
    }
    return true;
  }

  // Kueue preempts only as the ClusterQueue's policies say, and by default not at all.
  void SpareOtherQueues() const {
    for (const auto& [name, local] : queues_->local_queues) {
      const auto other = queues_->cluster_queues.find(local.cluster_queue);
      const bool is_in_cohort = other != queues_->cluster_queues.end() && !queue_->cohort.empty() &&
                                !other->second.cohort.empty();
      const bool may_preempt = local.cluster_queue == queue_name_
                                   ? queue_->preempts_its_own
                                   : queue_->preempts_in_cohort && is_in_cohort &&
                                         RootOf(other->second) == RootOf(*queue_);
      if (!may_preempt) workload_->spared_realms.insert(RealmOf("kueue", name));
    }
  }

  [[nodiscard]] std::string RootOf(const QuotaHolder& queue) const {
    std::string root = queue.cohort;
    for (std::size_t steps = queues_->cohorts.size(); steps > 0; --steps) {
      const auto cohort = queues_->cohorts.find(root);
      if (cohort != queues_->cohorts.end() && !cohort->second.cohort.empty())
        root = cohort->second.cohort;
    }
    return root;
  }

  // Calls `visit` on the path and the pods of each leaf of the set.
  template <class Visit>
  void ForEachLeaf(const Workload::PodSet& set, const Visit& visit) const {
    for (const auto& [path, leaf] : workload_->leaves) {
      if (IsAtOrBelow(path, set.path)) visit(path, leaf);
    }
  }

  [[nodiscard]] bool Suits(const std::string& name, const Workload::PodSet& set) const {
    const auto flavor = queues_->flavors.find(name);
    if (flavor == queues_->flavors.end()) return true;
    bool suits = set.level_keys.empty() || !flavor->second.topology.empty();
    const Topology* const topology = flavor->second.topology.empty()
                                         ? nullptr
                                         : topologies_->Find(flavor->second.topology, *out_);
    for (const std::string& key : set.level_keys)
      suits = suits && (topology == nullptr || FindLevel(*topology, key));
    ForEachLeaf(set, [&](const std::string& path, const Workload::Leaf& /*leaf*/) {
      suits = suits && flavor->second.Suits(GroupAt(workload_->root(), path));
    });
    return suits;
  }

  void AddSlots(const Workload::PodSet& set) {
    Resources uncovered;
    ForEachLeaf(set, [&](const std::string& /*path*/, const Workload::Leaf& leaf) {
      uncovered.insert(leaf.requests.begin(), leaf.requests.end());
    });
    std::erase_if(uncovered, [](const auto& request) { return request.second == 0; });
    const std::string whose = set.path.empty() ? "" : " for " + set.path;
    for (const QuotaHolder::ResourceGroup& group : queue_->groups) {
      bool is_asked = false;
      for (const std::string& resource : group.resources)
        is_asked = uncovered.erase(resource) > 0 || resource == "pods" || is_asked;
      if (!is_asked) continue;
      Slot& slot = slots_.emplace_back(Slot{&set, &group, group.flavors});
      std::erase_if(slot.flavors, [&](const std::string& flavor) { return !Suits(flavor, set); });
      if (slot.flavors.empty())
        workload_->barred = detail::Format(
            "has no flavor{} in ClusterQueue {}: none of {} suits its node rules and tolerations{}",
            whose, queue_name_, absl::StrJoin(group.flavors, ", "),
            set.level_keys.empty() ? "" : " and its topology");
    }
    if (!uncovered.empty())
      workload_->barred = detail::Format("requests {}{}, of which ClusterQueue {} has no quota",
                                         uncovered.begin()->first, whose, queue_name_);
  }

  void AddFlavor(const std::string& name, const Workload::PodSet& set, FlavorChoice& choice) const {
    if (!absl::StrContains(choice.name + ",", " " + name + ","))
      choice.name += (choice.name.empty() ? "flavor " : ", ") + name;
    const auto flavor = queues_->flavors.find(name);
    if (flavor == queues_->flavors.end()) {
      workload_->NoteRule("", Missing("ResourceFlavor", name, "resourceflavors"),
                          Effect::kMayTolerate);
      return;
    }
    const Topology* const topology = flavor->second.topology.empty()
                                         ? nullptr
                                         : topologies_->Find(flavor->second.topology, *out_);
    choice.additions.push_back({set.path, flavor->second.labels, flavor->second.tolerations,
                                topology != nullptr ? topology->name : ""});
  }

  // Pods that exist have their flavors' rules already, and get nothing new from them.
  void KeepAssignedFlavors() const {
    FlavorChoice choice;
    for (const Workload::PodSet& set : workload_->pod_sets) {
      for (const auto& [resource, flavor] : set.flavors) {
        if (queues_->flavors.contains(flavor) || workload_->input.pod_names.empty())
          AddFlavor(flavor, set, choice);
      }
    }
    if (!choice.name.empty()) workload_->flavor_choices = {choice};
  }

  // The last slot varies fastest, so the choices come in the order in which Kueue prefers them.
  void ListChoices() const {
    std::vector<std::size_t> picks(slots_.size());
    for (bool has_more = !slots_.empty(); has_more;) {
      if (workload_->flavor_choices.size() == kMostChoices) {
        workload_->NoteRule(
            "", detail::Format("the choices of flavors after the first {}", kMostChoices),
            Effect::kMayAdmit);
        return;
      }
      FlavorChoice& choice = workload_->flavor_choices.emplace_back();
      for (std::size_t i = 0; i < slots_.size(); ++i) {
        const std::string& flavor = slots_[i].flavors[picks[i]];
        AddFlavor(flavor, *slots_[i].set, choice);
        for (const std::string& resource : slots_[i].group->resources) {
          const auto account = queue_->accounts.find({flavor, resource});
          if (account == queue_->accounts.end()) continue;
          ForEachLeaf(*slots_[i].set, [&](const std::string& path, const Workload::Leaf& leaf) {
            choice.bill[account->second][path] = AmountOf(leaf.requests, resource);
          });
        }
      }
      std::size_t slot = slots_.size();
      while (slot > 0 && ++picks[slot - 1] == slots_[slot - 1].flavors.size()) picks[--slot] = 0;
      has_more = slot > 0;
    }
  }

  Workload* workload_;
  const KueueQueues* queues_;
  const LabelTopologies* topologies_;
  const Collection* out_;
  std::string queue_name_;
  const QuotaHolder* queue_ = nullptr;
  std::vector<Slot> slots_;
};

}  // namespace

void ChooseFlavors(Workload& workload, const KueueQueues& queues, const LabelTopologies& topologies,
                   const Collection& out) {
  FlavorChooser(workload, queues, topologies, out).Run();
}

void AddUseOfRunningPods(const KueueQueues& queues, Collection& out) {
  std::unordered_map<std::string_view, const Node*> nodes;
  for (const Node& node : out.nodes.values) nodes.emplace(node.name, &node);
  std::unordered_map<std::string_view, const Workload*> gangs;
  for (const Workload& workload : out.workloads) gangs.emplace(workload.name(), &workload);
  ForEachPod(out, [&](const Member& member) {
    const Pod& pod = *member.pod;
    const auto gang = gangs.find(pod.gang);
    const auto node = nodes.find(pod.node);
    if (pod.state != PodState::kRunning || node == nodes.end() ||
        (gang != gangs.end() && gang->second->standing.has_admission))
      return;
    const std::string name = gang != gangs.end() ? gang->second->standing.local_queue
                                                 : member.labels->Text("kueue.x-k8s.io/queue-name");
    const auto local =
        queues.local_queues.find(Qualified(member.labels->Text(kNamespaceKey), name));
    if (local == queues.local_queues.end() ||
        !queues.cluster_queues.contains(local->second.cluster_queue))
      return;
    const Labels& labels = node->second->labels;
    for (const QuotaHolder::ResourceGroup& group :
         queues.cluster_queues.at(local->second.cluster_queue).groups) {
      const auto flavor =
          std::find_if(group.flavors.begin(), group.flavors.end(), [&](const std::string& each) {
            const auto known = queues.flavors.find(each);
            return known == queues.flavors.end() ||
                   std::includes(labels.begin(), labels.end(), known->second.labels.begin(),
                                 known->second.labels.end());
          });
      for (const std::string& resource :
           flavor == group.flavors.end() ? std::vector<std::string>() : group.resources)
        queues.AddUse(local->second.cluster_queue, *flavor, resource,
                      AmountOf(pod.requests, resource), out.around.accounts);
    }
  });
}

}  // namespace gangfit::manifests
