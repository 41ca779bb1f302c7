// BuildGang. The pods of a set are numbered from 0, copy after copy. Its copies and its slices each
// cut that range into runs, and become nested groups, the widest outermost.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "gangfit/detail/base/format.h"
#include "gangfit/detail/base/sort.h"
#include "gangfit/limits.h"
#include "lib/manifests/common/blueprint.h"
#include "lib/manifests/common/leaves.h"
#include "lib/manifests/common/paths.h"
#include "lib/manifests/common/topologies.h"
#include "lib/manifests/common/workloads.h"

namespace gangfit::manifests {
namespace {

// One of the nested groups of a set, whose copies each have `size` pods.
struct Layer {
  std::string name;  // empty for the root
  std::int64_t size = 1;
  Levels levels;
};

// Where the pods of one set are in the gang.
struct Layout {
  std::string above;          // the path of its shared group, if any
  std::vector<Layer> layers;  // the last is the leaf

  [[nodiscard]] std::string PathOf(std::int64_t index) const {
    std::string path = above;
    for (const Layer& layer : layers) {
      if (!layer.name.empty()) path = ChildPath(path, CopyName(layer.name, index / layer.size));
      index %= layer.size;
    }
    return path;
  }

  // Returns the index of the first pod of the leaf copy with these copy numbers.
  [[nodiscard]] std::int64_t FirstOf(const std::vector<std::int64_t>& numbers) const {
    std::int64_t index = 0;
    auto number = numbers.rbegin();
    for (auto layer = layers.rbegin(); layer != layers.rend() && number != numbers.rend(); ++layer)
      index += *number++ * layer->size;
    return index;
  }
};

bool HasLevels(const Levels& levels) {
  return !levels.required.empty() || !levels.preferred.empty();
}

class GangBuilder {
 public:
  GangBuilder(const Blueprint& blueprint, const Source& source, Workload& workload)
      : blueprint_(&blueprint), source_(&source), workload_(&workload), out_(&source.out) {}

  void Build() {
    for (const PodSet& set : blueprint_->sets) AddSet(set);
    SetMinimum();
    SetLevels(blueprint_->levels, workload_->root());
    for (const auto& [path, levels] : levels_) SetLevels(levels, GroupAt(workload_->root(), path));
    IgnoredRules ignored = blueprint_->ignored;
    IgnorePlacementAnnotations(source_->metadata["annotations"], ignored, blueprint_->honoured);
    NoteIgnored(*workload_, "", ignored);
    workload_->standing = blueprint_->standing;
    SetPriority(*workload_, blueprint_->priority_class, *out_);
    if (blueprint_->priority) SetOwnPriority(*workload_, *blueprint_->priority);
    if (blueprint_->RunsWhole()) workload_->leaves.clear();
  }

 private:
  // The group whose minimum is that of a set.
  struct Elastic {
    std::string path;
    std::int64_t step = 1;  // the pods that one unit of the minimum stands for
    std::int64_t pods = 0;
  };

  [[nodiscard]] Layout LayOut(const PodSet& set) const {
    Layout layout{set.shared_group,
                  {{blueprint_->is_one_leaf ? "" : set.name, set.size(), set.levels}}};
    std::vector<Layer>& layers = layout.layers;
    for (const Slices& slices : set.slices) layers.push_back({"slice", slices.size, slices.levels});
    const bool binds_copies = HasLevels(set.copy_levels) || (set.copies > 1 && set.exclusion);
    if (set.slices.empty() && set.levels.topology.empty() && !blueprint_->is_one_leaf) {
      layers[0] = {set.name, set.pods, set.copy_levels};
    } else if (binds_copies || (set.copies > 1 && set.slices.empty())) {
      layers.push_back({"copy", set.pods, set.copy_levels});
      detail::StableSort(layers, [](const Layer& a, const Layer& b) { return a.size > b.size; });
    }
    for (std::size_t i = 1; i < layers.size(); ++i) {
      if (layers[i - 1].size % layers[i].size == 0) continue;
      set.slices.front().where.Refuse("slices of {} do not divide {} pods", layers[i].size,
                                      layers[i - 1].size);
      layers.resize(i);
    }
    return layout;
  }

  Group& ParentOf(const PodSet& set) {
    Group& root = workload_->root();
    if (set.shared_group.empty()) return root;
    for (Group& group : root.groups) {
      if (group.name == set.shared_group) return group;
    }
    levels_.emplace_back(set.shared_group, set.shared_levels);
    return root.groups.emplace_back(Group{.name = set.shared_group});
  }

  void AddSet(const PodSet& set) {
    if (!blueprint_->is_one_leaf && !IsNewName(set)) return;
    const Layout layout = LayOut(set);
    Group* group = &ParentOf(set);
    std::string path = layout.above;
    std::optional<Elastic> elastic;
    std::int64_t pods = set.size();
    for (const Layer& layer : layout.layers) {
      if (!layer.name.empty()) {
        group =
            &group->groups.emplace_back(Group{.name = layer.name, .replicas = pods / layer.size});
        path = ChildPath(path, layer.name);
      }
      if (&layer == &layout.layers.front())
        workload_->pod_sets.push_back({set.name, path, set.level_keys, set.has_other_topologies});
      if (!elastic && layer.size < pods) elastic = {path, layer.size, set.size()};
      levels_.emplace_back(path, layer.levels);
      pods = layer.size;
    }
    group->pods = pods;
    elastics_.push_back(
        elastic.value_or(Elastic{path, set.has_whole_copies ? pods : 1, set.size()}));
    if (set.minimum) Require(elastics_.back(), *set.minimum);
    AddPods(set, layout, path, *group);
  }

  [[nodiscard]] bool IsNewName(const PodSet& set) {
    const bool is_new = !set.name.empty() && set.name.find_first_of("/[]") == std::string::npos &&
                        set.shared_group.find_first_of("/[]") == std::string::npos &&
                        names_.insert(ChildPath(set.shared_group, set.name)).second &&
                        !names_.contains(set.shared_group) &&
                        !shared_groups_.contains(ChildPath(set.shared_group, set.name));
    shared_groups_.insert(set.shared_group);
    if (!is_new)
      set.pod_template.Refuse(R"("{}" is repeated, or is no name for its pods)", set.name);
    return is_new;
  }

  void AddPods(const PodSet& set, const Layout& layout, const std::string& path, Group& leaf) {
    Members members = set.members;
    std::int64_t gated = TakeGated(*workload_, members);
    PodTemplate pod = *AdmittedTemplate(set.pod_template, members, *workload_, path);
    if (pod.is_gated) gated = set.size() - std::ssize(members);
    if (gated > 0) HoldBackGated(set, path, gated, leaf);
    const std::vector<Members> by_copy = Assign(set, layout, members);

    // Pending pods have all that admission has added to their labels.
    Members pending = members;
    std::erase_if(pending, [](const Member& member) { return !member.spec; });
    PodLabels labels = pending.empty() ? LabelsOf(set, source_->object) : CommonLabels(pending);
    NoteMissingGroup(labels, *workload_, path, *out_);
    if (!set.index_label.empty())
      labels = labels.With(set.index_label,
                           set.pods == 1 ? std::to_string(set.first_index) : std::string(kVaries));
    std::vector<std::pair<std::string, std::vector<std::string>>> values;  // by copy
    const auto add_numbered = [&](const std::string& label, const std::string& prefix) {
      std::vector<std::string>& of_copy =
          values.emplace_back(label, std::vector<std::string>()).second;
      for (std::int64_t copy = 0; copy < set.copies; ++copy)
        of_copy.push_back(prefix + std::to_string(copy));
    };
    if (!set.copy_label.empty()) add_numbered(set.copy_label, "");
    for (const std::string& label : set.copy_name_labels) add_numbered(label, set.copy_name_prefix);
    if (const std::optional<Exclusion>& exclusion = blueprint_->exclusion)
      values.emplace_back(exclusion->label, Exclude(*exclusion, set, by_copy, "", pod));
    if (set.exclusion) {
      const auto group = set.shared_group.empty() ? std::nullopt : std::optional(set.shared_group);
      values.emplace_back(set.exclusion->label, Exclude(*set.exclusion, set, by_copy, group, pod));
    }

    const bool is_within_a_copy = set.pods % layout.layers.back().size == 0;
    SetPods(*workload_, path, leaf,
            {std::make_shared<const PodTemplate>(std::move(pod)),
             [labels, values, layout, is_within_a_copy,
              each = set.pods](const std::vector<std::int64_t>& numbers) {
               const auto copy = static_cast<std::size_t>(layout.FirstOf(numbers) / each);
               PodLabels own = labels;
               for (const auto& [label, of_copy] : values)
                 own = own.With(label, is_within_a_copy ? of_copy.at(copy) : kVaries);
               return own;
             }});
    IgnoredRules ignored;
    IgnorePlacementAnnotations(set.annotations(), ignored, blueprint_->honoured);
    NoteIgnored(*workload_, path, ignored);
  }

  // Gated pods get no node, so a set that can do without them is that much smaller.
  void HoldBackGated(const PodSet& set, const std::string& path, std::int64_t gated, Group& leaf) {
    const std::int64_t open = set.size() - gated;
    const bool is_alone = blueprint_->sets.size() == 1;
    const std::int64_t needed =
        is_alone && blueprint_->minimum ? *blueprint_->minimum : set.minimum.value_or(set.size());
    if (open < needed || open <= 0) {
      NoteShortfall(*workload_, path, needed, std::max<std::int64_t>(open, 0), gated);
    } else if (leaf.pods == set.size() && !set.has_whole_copies) {
      leaf.pods = elastics_.back().pods = open;
    } else {
      workload_->NoteRule(path, "the schedulingGates of some of its pods");
    }
  }

  // A pod gets the place that its labels name if that is free, and otherwise the first that is, in
  // its own copy if it names one. Running pods choose first, and those that have ended last.
  // Returns the members of each copy.
  std::vector<Members> Assign(const PodSet& set, const Layout& layout, Members members) const {
    const auto turn = [](const Member& each) {
      return each.pod->state == PodState::kDone ? 2 : static_cast<int>(each.spec != nullptr);
    };
    detail::StableSort(members,
                       [&](const Member& a, const Member& b) { return turn(a) < turn(b); });
    const auto number = [](const Member& pod, const std::string& label, std::int64_t first,
                           std::int64_t count) {
      std::int64_t value = 0;
      const bool is_valid = absl::SimpleAtoi(pod.labels->Text(label), &value) && value >= first &&
                            value - first < count;
      return is_valid ? std::optional(value - first) : std::nullopt;
    };
    const std::int64_t size = elastics_.back().pods;
    std::vector<bool> is_taken(static_cast<std::size_t>(size));
    std::vector<Members> by_copy(static_cast<std::size_t>(set.copies));
    const auto take = [&](const Member& pod, std::int64_t index) {
      if (index >= size || is_taken[static_cast<std::size_t>(index)]) return false;
      is_taken[static_cast<std::size_t>(index)] = true;
      AssignPod(*workload_, pod, layout.PathOf(index), index % layout.layers.back().size);
      by_copy[static_cast<std::size_t>(index / set.pods)].push_back(pod);
      return true;
    };
    std::erase_if(members, [&](const Member& pod) {
      if (turn(pod) == 2) return false;
      const auto copy = number(pod, set.copy_label, 0, set.copies);
      const auto index =
          number(pod, set.index_label, set.first_index, set.copy_label.empty() ? size : set.pods);
      return index && (copy || set.copy_label.empty()) &&
             take(pod, copy.value_or(0) * set.pods + *index);
    });
    std::int64_t lowest = 0;
    for (const Member& pod : members) {
      while (lowest < size && is_taken[static_cast<std::size_t>(lowest)]) ++lowest;
      const auto copy = number(pod, set.copy_label, 0, set.copies);
      const std::int64_t end = copy ? (*copy + 1) * set.pods : size;
      for (std::int64_t index = std::max(lowest, copy.value_or(0) * set.pods);
           index < end && !take(pod, index);)
        ++index;
    }
    return by_copy;
  }

  // Adds the two terms that the controller's webhook adds, and returns the value of its label for
  // each copy. With a `group`, all the sets that share it have one value. Members that lack the
  // label are given it.
  std::vector<std::string> Exclude(const Exclusion& exclusion, const PodSet& set,
                                   const std::vector<Members>& by_copy,
                                   const std::optional<std::string>& group,
                                   PodTemplate& pod) const {
    const std::string& label = exclusion.label;
    PodSelector selector{.labels = {{label, LabelOperator::kExists}}};
    if (exclusion.spans_namespaces) selector.namespace_selector.emplace();
    const auto reads_it = [&](const PodTerm& term) {
      return !term.selector.labels.empty() && term.selector.labels.front().key == label;
    };
    // Those of a pending pod name its own copy, and so would not do for the others.
    std::erase_if(pod.terms, reads_it);
    pod.terms.emplace_back(PodTerm{false, exclusion.key, selector, "exclusive topology"})
        .selector.same_labels = {label};
    pod.terms.emplace_back(PodTerm{true, exclusion.key, selector, "exclusive topology"})
        .selector.other_labels = {label};

    std::vector<std::string> values;
    for (std::size_t copy = 0; copy < by_copy.size(); ++copy) {
      std::string& value =
          values.emplace_back(workload_->name() + "/" +
                              group.value_or(CopyName(set.name, static_cast<std::int64_t>(copy))));
      for (const Member& member : group ? MembersSharing(*group) : by_copy[copy]) {
        if (member.labels->Find(label)) value = member.labels->Text(label);
      }
      for (const Member& member : by_copy[copy]) {
        if (member.spec) continue;
        const PodLabels*& own = out_->around.pod_labels[member.position];
        own = out_->around.Intern(own->With(label, value));
      }
    }
    return values;
  }

  // Returns the members of the sets with this shared group, or of all sets if it is empty.
  [[nodiscard]] Members MembersSharing(const std::string& group) const {
    Members all;
    for (const PodSet& set : blueprint_->sets) {
      if (group.empty() || set.shared_group == group)
        all.insert(all.end(), set.members.begin(), set.members.end());
    }
    return all;
  }

  // Returns the pods that the new minimum stands for, which may be more than were asked for.
  std::int64_t Require(const Elastic& elastic, std::int64_t pods) const {
    const std::int64_t units =
        (std::clamp<std::int64_t>(pods, 0, elastic.pods) + elastic.step - 1) / elastic.step;
    Group& group = GroupAt(workload_->root(), elastic.path);
    (group.replicas > 1 || elastic.step > 1 ? group.min_replicas : group.min_pods) = units;
    return units * elastic.step;
  }

  void SetMinimum() const {
    if (!blueprint_->minimum || *blueprint_->minimum == blueprint_->size()) return;
    if (*blueprint_->minimum > blueprint_->size()) {
      NoteShortfall(*workload_, "", *blueprint_->minimum, blueprint_->size(), 0);
      return;
    }
    Workload::Quorum quorum{*blueprint_->minimum};
    std::int64_t rest = quorum.pods;
    for (const Elastic& elastic : elastics_) {
      rest -= Require(elastic, rest);
      quorum.floors[elastic.path] = 0;
    }
    if (elastics_.size() > 1) workload_->quorum = std::move(quorum);
  }

  void SetLevels(const Levels& levels, Group& group) const {
    if (levels.topology.empty()) return;
    std::tie(group.topology, group.required, group.preferred) =
        std::tie(levels.topology, levels.required, levels.preferred);
    const Topology* const topology = FindTopology(*out_, levels.topology);
    if (levels.needs_all_labels && topology != nullptr)
      RequireLevelLabels(*topology, out_->nodes.values, group);
  }

  const Blueprint* blueprint_;
  const Source* source_;
  Workload* workload_;
  Collection* out_;
  std::set<std::string> names_;  // the paths of the sets
  std::set<std::string> shared_groups_;
  std::vector<Elastic> elastics_;                       // beside the sets
  std::vector<std::pair<std::string, Levels>> levels_;  // by path
};

Workload* AddUnknown(const Blueprint& blueprint, const Source& source) {
  if (!source.pods.empty() && !AnyPending(source.pods)) return nullptr;
  Workload& workload = AddWorkload(source.object, blueprint.name, source.root.origin(), source.out);
  NoteIgnored(workload, "", blueprint.ignored);
  workload.Rule(Verdict::kUndecided, Reason::kRuleNotEvaluated,
                detail::Format("the pods of {} are not known without this: {}", workload.name(),
                               blueprint.ignored.front().rule));
  for (const Member& member : source.pods) member.pod->gang = workload.name();
  return &workload;
}

// A root that is a set's own group has room for the levels of only one of the two.
void SeparateLevels(Blueprint& blueprint) {
  if (blueprint.is_one_leaf && HasLevels(blueprint.levels) &&
      !blueprint.sets[0].levels.topology.empty())
    blueprint.is_one_leaf = false;
}

}  // namespace

Workload* BuildGang(Blueprint blueprint, const Source& source) {
  if (blueprint.is_unknown) return AddUnknown(blueprint, source);
  std::erase_if(blueprint.sets, [](const PodSet& set) { return set.size() == 0; });
  if (blueprint.sets.empty()) return nullptr;
  if (blueprint.size() > limits::kGangPods) {
    source.root.Refuse("its pods are past the limit of {}", limits::kGangPods);
    return nullptr;
  }
  SeparateLevels(blueprint);
  Workload& workload = AddWorkload(source.object, blueprint.name, source.root.origin(), source.out);
  GangBuilder(blueprint, source, workload).Build();
  return &workload;
}

}  // namespace gangfit::manifests
