#include "lib/manifests/finish_workloads.h"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "gangfit/cluster.h"
#include "gangfit/detail/base/errors.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/gang.h"
#include "gangfit/model.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/flavors.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/common/sizes.h"
#include "lib/manifests/common/topologies.h"
#include "lib/manifests/faulty_objects.h"
#include "lib/manifests/fields/notices.h"
#include "lib/manifests/kubernetes/nodes.h"
#include "lib/manifests/kubernetes/pod_relations.h"
#include "lib/manifests/moves/pod_sorter.h"
#include "lib/manifests/standings.h"
#include "lib/manifests/turns/gang_relations.h"
#include "lib/manifests/turns/turn_state.h"
#include "lib/manifests/workload_devices.h"

namespace gangfit::manifests {
namespace {

// Clears each required level that is broader than a parent's. Schedulers allow one, though it adds
// nothing, and gangfit would refuse it. `narrowest` has the level required so far in each topology.
void DropImpliedLevels(Group& group, const Topology* topology, std::vector<std::size_t> narrowest,
                       const Collection& out) {
  if (!group.topology.empty()) topology = FindTopology(out, group.topology);
  if (const auto level =
          topology != nullptr ? FindLevel(*topology, group.required) : std::nullopt) {
    std::size_t& above =
        narrowest[static_cast<std::size_t>(topology - out.topologies.values.data())];
    if (*level < above) group.required.clear();
    above = std::max(above, *level);
  }
  for (Group& child : group.groups) DropImpliedLevels(child, topology, narrowest, out);
}

void DropImpliedLevels(Group& root, const Collection& out) {
  const std::vector<Topology>& topologies = out.topologies.values;
  DropImpliedLevels(root, topologies.empty() ? nullptr : topologies.data(),
                    std::vector<std::size_t>(topologies.size()), out);
}

// Lists the workload's ignored rules on its gang, and warns of each. The replicas of one manifest
// warn only once.
void ReportIgnored(Workload& workload, std::set<std::string>& warned, Collection& out) {
  for (const auto& [path, leaf] : workload.leaves) {
    for (const Notice& notice : leaf.pod->ignored) workload.notices.emplace_back(path, notice);
  }
  std::set<std::string> listed;
  for (const auto& [path, notice] : workload.notices) {
    const std::string rule =
        path.empty() ? notice.rule : detail::Format("{}: {}", path, notice.rule);
    if (!listed.insert(rule).second) continue;
    workload.input.ignored.push_back(rule);
    workload.input.may_be_let_in = workload.input.may_be_let_in || MayAdmit(notice.effect) ||
                                   notice.effect == Effect::kMayTolerate;
    workload.input.may_be_barred = workload.input.may_be_barred || MayBar(notice.effect);
    const std::string origin = workload.input.origin.ToString();
    if (!warned.insert(notice.message.empty() ? origin + rule : notice.message).second) continue;
    out.ignored.push_back(
        notice.message.empty()
            ? detail::Format(R"({}: gang "{}": {} is not honoured)", origin, workload.name(), rule)
            : notice.message);
  }
}

// A gang waits if it cannot do without a group that is short of pods. If it can, those get no node.
void RuleOnShortfalls(Workload& workload) {
  if (workload.shortfalls.empty() || workload.input.ruling) return;
  for (const auto& [path, phrase] : workload.shortfalls)
    workload.input.request.options.masks.push_back(
        {.group = path, .allow = std::vector<std::string>(), .rule = "lack of pods"});
  if (HasPodsForMinimum(workload)) return;
  const auto& [path, phrase] = *workload.shortfalls.begin();
  workload.Rule(Verdict::kWaiting, Reason::kTooFewPods,
                detail::Format("{} {}", path.empty() ? workload.name() : path, phrase));
}

// Adds a topology for each label by which a pod keeps others from its domain, so that a mask can
// name that level and eviction can lift it.
void AddTopologiesOfRivals(Collection& out) {
  std::set<std::string> keys;
  bool is_needed = false;
  for (const Workload& workload : out.workloads) {
    is_needed = is_needed || !workload.leaves.empty();
    for (const auto& [path, leaf] : workload.leaves) {
      for (const PodTerm& term : leaf.pod->terms) keys.insert(term.repels ? term.key : "");
    }
  }
  for (const auto& [content, ban] : out.around.bans) keys.insert(is_needed ? ban.term.key : "");
  for (const std::string& key : keys) {
    if (!key.empty() && key != kHostnameKey) TopologyOfLabel(key, out);
  }
}

// For a use other than PlaceInTurns, gives the request what it can say of the rules that only a
// turn keeps in full, and notes the rest.
void KeepWithoutTurns(Workload& workload, std::optional<Occupancy>& occupancy, Collection& out) {
  GangRequest& request = workload.input.request;
  Bill bill = workload.bill;
  if (!workload.flavor_choices.empty()) {
    const FlavorChoice& first = workload.flavor_choices.front();
    ApplyFlavors(first, out.topologies.values, out.nodes.values, request.gang.root);
    bill = workload.BillWith(first);
  }
  if (workload.flavor_choices.size() > 1)
    workload.NoteRule("", "its flavors after the first", Effect::kMayAdmit);
  if (!workload.barred.empty() ||
      QuotaCheck(workload, bill, out.around.accounts).Shortage(request.gang.root, Size::kFull))
    workload.NoteRule("", "its quota");
  if (workload.quorum) workload.NoteRule("", Workload::Quorum::kRule, Effect::kMayAdmit);
  if (!MayHaveRelations(workload, out.around)) return;
  if (!occupancy) occupancy.emplace(out.nodes.values, out.pods.values, out.around);
  const GangRelations relations(request.gang.root, workload, *occupancy);
  if (relations.open_rule().empty()) relations.Restrict(request);
  if (!relations.open_rule().empty()) workload.NoteRule("", relations.open_rule());
  // The masks would outlast the pods that its affinity needs.
  for (const Pod* pod : relations.Attractors())
    out.pods.values[static_cast<std::size_t>(pod - out.pods.values.data())].preemptible = false;
}

// Returns the gang as eviction must see it. If one pod's loss restarts them all, it needs them all.
Group OutlineOf(const Workload& workload) {
  Group outline = workload.root();
  ForEachGroup(outline, [&](Group& group, const std::string& /*path*/) {
    if (workload.standing.restarts_together)
      group.min_pods = group.min_replicas = group.min_groups = std::nullopt;
  });
  return outline;
}

// Refuses a gang that the cluster would refuse. One that a real cluster has accepted is set aside
// instead, so that it does not stop other tenants' gangs.
absl::Status ValidateGang(Workload& workload, Cluster& scratch, Collection& out) {
  absl::Status status = scratch.Update({.gangs = {workload.root()}});
  if (!absl::IsInvalidArgument(status)) return status;
  status = workload.input.origin.Refusal(detail::CauseOf(status));
  if (!workload.is_accepted) return status;
  const std::string message(status.message());
  out.ignored.push_back(message + "; the other gangs are planned");
  workload.Rule(Verdict::kUndecided, Reason::kInvalidGang, message);
  workload.root() = {.name = workload.name()};
  workload.leaves.clear();
  workload.pod_sets.clear();
  return absl::OkStatus();
}

// The terms of a movable gang's pods are among the bans. It runs after the workloads have their
// topologies, as there can be only so many.
void FinishMovableGangs(Collection& out) {
  if (!out.around.movables.empty()) {
    AddRulesForTermsOfMovables(out);
    for (const auto& [content, ban] : out.around.bans) {
      if (!ban.term.key.empty() && ban.term.key != kHostnameKey) TopologyOfLabel(ban.term.key, out);
    }
  }
  for (MovableGang& movable : out.around.movables) DropImpliedLevels(movable.workload.root(), out);
  FinishRestarts(out);
}

void Publish(Workload& workload, Collection& out) {
  InputGang input = std::move(workload.input);
  const bool is_planned =
      input.request.gang.root.pods > 0 || !input.request.gang.root.groups.empty();
  const std::int64_t sequence = workload.sequence;
  input.workload = std::make_shared<const Workload>(std::move(workload));
  if (is_planned) {
    out.gangs.emplace(sequence, std::move(input));
  } else if (input.ruling) {
    out.unplanned.push_back(std::move(input));
  }
}

}  // namespace

absl::Status FinishDialects(const Dialects& dialects, Collection& out) {
  Cluster scratch;
  std::size_t next = 0;
  for (const std::unique_ptr<Dialect>& dialect : dialects) {
    absl::Status status = dialect->Finish(out);
    for (; status.ok() && next < out.workloads.size(); ++next) {
      Workload& workload = out.workloads[next];
      if (!workload.root().groups.empty()) status = ValidateGang(workload, scratch, out);
    }
    if (!status.ok()) return status;
  }
  return absl::OkStatus();
}

absl::Status FinishWorkloads(const Dialects& dialects, Collection& out) {
  Cluster scratch;
  for (Workload& workload : out.workloads) {
    if (!workload.is_accepted || workload.has_no_pods()) continue;
    if (absl::Status status = ValidateGang(workload, scratch, out); !status.ok()) return status;
  }
  SettleStandings(out);
  absl::Status status = AddWorkloadDevices(out);
  for (const std::unique_ptr<Dialect>& dialect : dialects) dialect->AddShares(out);
  for (const std::unique_ptr<Dialect>& dialect : dialects) {
    if (status.ok()) status = dialect->AddQuotas(out);
  }
  if (!status.ok()) return status;
  NoteFaultyObjects(out);
  PrepareNodes(out);
  AddRulesForPodTerms(out);
  AddTopologiesOfRivals(out);
  FinishMovableGangs(out);
  std::optional<Occupancy> occupancy;
  std::set<std::string> warned;
  for (Workload& workload : out.workloads) {
    RuleOnShortfalls(workload);
    if (!out.is_for_turns && !workload.leaves.empty()) KeepWithoutTurns(workload, occupancy, out);
    DropImpliedLevels(workload.root(), out);
    // Nothing is placed for a gang whose pods all run, so none of its rules is broken.
    if (workload.has_no_pods() ||
        (!workload.leaves.empty() && LackingPods(workload.root(), workload, Size::kFull) > 0))
      ReportIgnored(workload, warned, out);
    if (!workload.has_no_pods()) out.running_gangs.Add(OutlineOf(workload), workload.input.origin);
    Publish(workload, out);
  }
  return absl::OkStatus();
}

}  // namespace gangfit::manifests
