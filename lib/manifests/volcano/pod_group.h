// A Volcano PodGroup with its pods: a group for each sub-group policy, and a leaf for each role of
// the rest.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "gangfit/detail/base/format.h"
#include "gangfit/gang.h"
#include "gangfit/limits.h"
#include "gangfit/model.h"
#include "lib/manifests/common/collection.h"
#include "lib/manifests/common/leaves.h"
#include "lib/manifests/common/members.h"
#include "lib/manifests/common/object.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/common/workloads.h"
#include "lib/manifests/fields/selectors.h"
#include "lib/manifests/volcano/hyper_nodes.h"
#include "lib/manifests/volcano/rules.h"
#include "lib/scenario/document.h"

namespace gangfit::manifests {

// Turns one PodGroup and its pods into a workload. Volcano's minimums overlap and a gang's nest, so
// it first chooses which pods are needed, and then counts those in each group.
class VolcanoGroupReader {
 public:
  static void Read(const Object& object, const Field& root, const HyperNodes& tree, Members pods,
                   Collection& out) {
    const Field spec = root["spec"];
    Workload& workload = AddWorkload(object, object.name, root.origin(), out);
    NotePluginAnnotations(root, workload);
    VolcanoGroupReader reader(spec, workload);
    reader.gated_ = TakeGated(workload, pods);
    reader.PartitionPods(pods);
    reader.ChooseNeeded(pods);
    for (const Policy& policy : reader.policies_) reader.AddPolicy(policy);
    reader.AddRoles();
    for (const Policy& policy : reader.policies_) reader.Constrain(policy, tree);
    ReadVolcanoRules(spec, tree, workload, "", workload.root());
    reader.SetQuorum();
    ReadVolcanoStanding(root, workload, out);
  }

 private:
  struct Natural {
    bool operator()(const std::string& a, const std::string& b) const {
      return NaturallyBefore(a, b);
    }
  };

  // One entry of `subGroupPolicy`, with the pods that it takes.
  struct Policy {
    Field field;
    std::string name;
    AffinityTerm selector;
    std::vector<std::string> keys;
    std::int64_t size = 1;
    std::int64_t minimum = 0;
    std::map<std::string, Members, Natural> jobs;  // by their values for the keys
  };

  VolcanoGroupReader(const Field& spec, Workload& workload) : spec_(spec), workload_(&workload) {
    for (const Field& field : spec["subGroupPolicy"].Items())
      policies_.push_back({field, field["name"].Required().Text(),
                           ReadSelector(field["labelSelector"]), field["matchLabelKeys"].Texts(),
                           field["subGroupSize"].Integer(0, limits::kGangPods).value_or(1),
                           field["minSubGroups"].Integer().value_or(0)});
  }

  // A pod joins the first policy whose selector it matches and for whose keys it has values.
  void PartitionPods(const Members& pods) {
    for (const Member& pod : pods) {
      const auto takes_it = [&](const Policy& policy) {
        return !policy.keys.empty() && pod.labels->Matches(policy.selector) &&
               std::none_of(policy.keys.begin(), policy.keys.end(),
                            [&](const std::string& key) { return pod.labels->Text(key).empty(); });
      };
      const auto policy = std::find_if(policies_.begin(), policies_.end(), takes_it);
      if (policy == policies_.end()) {
        roles_[pod.labels->Text(kVolcanoTaskLabel)].push_back(pod);
        continue;
      }
      std::string values;
      for (const std::string& key : policy->keys)
        values += (values.empty() ? "" : ",") + pod.labels->Text(key);
      policy->jobs[values].push_back(pod);
    }
  }

  [[nodiscard]] std::int64_t CountNeeded(const Members& pods) const {
    return std::count_if(pods.begin(), pods.end(),
                         [&](const Member& pod) { return needed_.contains(pod.pod); });
  }

  // Marks pods as needed, running ones first, until `count` of `pods` are. Returns how many it is
  // still short.
  std::int64_t MarkNeeded(Members pods, std::int64_t count) {
    count -= CountNeeded(pods);
    PutRunningFirst(pods);
    for (const Member& pod : pods) {
      if (count > 0 && needed_.insert(pod.pod).second) --count;
    }
    return std::max<std::int64_t>(count, 0);
  }

  // Volcano asks for three minimums at once: of sub-groups, of roles and of pods. It skips the
  // second if the third is below its sum.
  void ChooseNeeded(const Members& pods) {
    for (const Policy& policy : policies_) {
      std::int64_t wanted = policy.minimum;
      for (const auto& [values, job] : policy.jobs) {
        if (wanted-- > 0) MarkNeeded(job, policy.size);
      }
      if (wanted > 0)
        workload_->shortfalls[""] = detail::Format("needs {} sub-groups of {}, and has {}",
                                                   policy.minimum, policy.name, policy.jobs.size());
    }
    const std::int64_t minimum = spec_["minMember"].Integer(0, limits::kGangPods).value_or(0);
    ChooseForRoles(pods, minimum);
    ChooseForAll(pods, minimum);
  }

  void ChooseForRoles(const Members& pods, std::int64_t minimum) {
    std::int64_t sum = 0;
    for (const Field& role : spec_["minTaskMember"].Members())
      sum += role.Integer(0, limits::kGangPods).value_or(0);
    for (const Field& role :
         minimum >= sum ? spec_["minTaskMember"].Members() : std::vector<Field>()) {
      Members own = pods;
      std::erase_if(own, [&](const Member& pod) {
        return pod.labels->Find(kVolcanoTaskLabel) != role.key();
      });
      const std::int64_t needed = role.Integer().value_or(0);
      if (MarkNeeded(own, needed) > 0)
        workload_->shortfalls[""] =
            detail::Format("needs {} pods of {}, and has {}", needed, role.key(), own.size());
      role_floors_[std::string(role.key())] = needed;
    }
  }

  // One more sub-group at its own minimum asks less of a domain than a larger one does.
  void ChooseForAll(const Members& pods, std::int64_t minimum) {
    const std::size_t before = needed_.size();
    bool has_slack = false;
    for (const Policy& policy : policies_) {
      for (const auto& [values, job] : policy.jobs) {
        has_slack = has_slack || std::ssize(job) > policy.size;
        if (std::ssize(needed_) < minimum) MarkNeeded(job, policy.size);
      }
    }
    if (MarkNeeded(pods, minimum) > 0)
      NoteShortfall(*workload_, "", minimum, std::ssize(pods), gated_);
    const auto has_jobs = [](const Policy& policy) { return !policy.jobs.empty(); };
    const bool has_parts =
        std::ssize(roles_) + std::count_if(policies_.begin(), policies_.end(), has_jobs) > 1;
    has_a_choice_ =
        (has_parts || has_slack) && before < needed_.size() && needed_.size() < pods.size();
  }

  // A quorum can stand for the choice only among roles whose pods are alike.
  void SetQuorum() {
    if (!has_a_choice_) return;
    Workload::Quorum quorum{spec_["minMember"].Integer().value_or(0)};
    for (const Group& group : workload_->root().groups) {
      if (group.groups.empty() && roles_.contains(group.name == "default" ? "" : group.name))
        quorum.floors[group.name] = role_floors_[group.name];
    }
    if (quorum.floors.size() == workload_->root().groups.size()) {
      workload_->quorum = std::move(quorum);
    } else {
      NoteIgnored(*workload_, "",
                  {{spec_["minMember"], "the choice of which roles make up the minimum",
                    Effect::kMayAdmit}});
    }
  }

  // Sub-groups that are alike are copies of one leaf, which the search places far faster.
  void AddPolicy(const Policy& policy) {
    if (policy.jobs.empty()) return;
    Group& group = workload_->root().groups.emplace_back(Group{.name = policy.name});
    Members all;
    std::vector<Members> copies;
    std::int64_t each = policy.size;
    std::int64_t wanted = 0;
    for (const auto& [values, job] : policy.jobs) {
      all.insert(all.end(), job.begin(), job.end());
      copies.push_back(job);
      each = std::max(each, CountNeeded(job));
      wanted += CountNeeded(job) > 0 ? 1 : 0;
    }
    const auto is_like_the_first = [&](const Members& job) {
      return job.size() == copies.front().size() && std::ssize(job) >= each;
    };
    if (std::all_of(copies.begin(), copies.end(), is_like_the_first) &&
        SplitByShape(all).size() == 1) {
      FillCopies(*workload_, policy.name, group, copies,
                 [&](std::int64_t copy) { return CopyName(policy.name, copy); });
      group.replicas = std::ssize(copies);
      group.min_replicas = wanted;
      group.min_pods = each;
      return;
    }
    group.min_groups = wanted;
    for (const auto& [values, job] : policy.jobs) {
      FillGroup(*workload_, ChildPath(policy.name, values),
                group.groups.emplace_back(Group{.name = values}), job,
                std::max(policy.size, CountNeeded(job)));
    }
  }

  void AddRoles() {
    Group& root = workload_->root();
    if (root.groups.empty() && roles_.size() == 1) {
      const Members& pods = roles_.begin()->second;
      FillGroup(*workload_, "", root, pods, CountNeeded(pods));
      return;
    }
    for (const auto& [role, pods] : roles_) {
      std::string name = role.empty() ? "default" : role;
      if (std::any_of(policies_.begin(), policies_.end(),
                      [&](const Policy& policy) { return policy.name == name; }))
        name += "-rest";
      FillGroup(*workload_, name, root.groups.emplace_back(Group{.name = name}), pods,
                CountNeeded(pods));
    }
  }

  void Constrain(const Policy& policy, const HyperNodes& tree) {
    const auto constrain = [&](Group& group, bool is_pending) {
      if (is_pending || workload_->leaves.empty()) {
        ReadVolcanoRules(policy.field, tree, *workload_, policy.name, group);
      } else {
        SkipVolcanoRules(policy.field, tree, *workload_);
      }
    };
    for (Group& group : workload_->root().groups) {
      if (group.name != policy.name) continue;
      if (group.groups.empty()) constrain(group, workload_->leaves.contains(policy.name));
      for (Group& job : group.groups) constrain(job, AnyPending(policy.jobs.at(job.name)));
    }
  }

  Field spec_;
  Workload* workload_;
  std::vector<Policy> policies_;
  std::map<std::string, Members> roles_;  // of the pods that no policy has
  std::set<const Pod*> needed_;
  std::map<std::string, std::int64_t> role_floors_;  // the minimums of the roles, if they apply
  std::int64_t gated_ = 0;
  bool has_a_choice_ = false;  // of the pods that make up minMember
};

}  // namespace gangfit::manifests
