#include "lib/manifests/workloads/templated.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "gangfit/detail/base/format.h"
#include "lib/manifests/common/workloads.h"
#include "lib/manifests/workloads/kinds.h"

namespace gangfit::manifests {
namespace {

struct Kind {
  std::string_view api_group;
  std::string_view name;  // as OwnerKind gives it
  Blueprints (*read)(Source&);
};

// An owner comes before the kinds that it makes.
constexpr std::array<Kind, 13> kKinds = {{
    {"nvidia.com", "DynamoGraphDeployment", ReadDynamoGraph},
    {"trainer.kubeflow.org", "TrainJob", ReadTrainJob},
    {"jobset.x-k8s.io", "JobSet", ReadJobSet},
    {"kubeflow.org", "KubeflowJob", ReadKubeflowJob},
    {"ray.io", "RayService", ReadRay},
    {"ray.io", "RayJob", ReadRay},
    {"ray.io", "RayCluster", ReadRay},
    {"leaderworkerset.x-k8s.io", "LeaderWorkerSet", ReadLeaderWorkerSet},
    {"batch", "CronJob", ReadCronJob},
    {"batch", "Job", ReadJob},
    {"apps", "Deployment", ReadReplicas},
    {"apps", "StatefulSet", ReadReplicas},
    {"apps", "ReplicaSet", ReadReplicas},
}};

std::optional<std::size_t> KindOf(const Object& object) {
  for (std::size_t i = 0; i < kKinds.size(); ++i) {
    if (kKinds.at(i).api_group == object.api_group &&
        kKinds.at(i).name == OwnerKind(object.api_group, object.kind))
      return i;
  }
  return std::nullopt;
}

bool IsARuntime(const Object& object) {
  return object.api_group == "trainer.kubeflow.org" && object.kind.ends_with("TrainingRuntime");
}

// Returns whether the pods join a pod group that the input has, which then is their gang.
bool JoinsAGroup(const PodLabels& labels, const Collection& out) {
  return std::any_of(kGroupKeys.begin(), kGroupKeys.end(), [&](std::string_view key) {
    const std::string name = labels.Text(key);
    return !name.empty() &&
           (key == kKoordinatorGroupKey ||
            out.pod_groups.contains({key, Qualified(labels.Text(kNamespaceKey), name)}));
  });
}

class TemplatedDialect final : public Dialect {
 public:
  explicit TemplatedDialect(const Dialects* all) : all_(all) {}

  [[nodiscard]] bool Reads(const Object& object) const override {
    return KindOf(object) || IsARuntime(object);
  }

  absl::Status Read(const Object& object, const Value& value, Collection& out) override {
    if (const std::optional<std::size_t> kind = KindOf(object)) {
      const Origin origin{.file = object.file, .line = value.line};
      const auto [first, added] = origins_.emplace(object.kind + object.Key(), origin);
      if (!added && object.is_accepted) return absl::OkStatus();  // two dumps have it
      if (!added)
        return origin.Refusal(detail::Format(R"(repeated gang name "{}"; the first is at {})",
                                             object.Qualify(object.name),
                                             first->second.ToString()));
      objects_.at(*kind).Add(object, value);
    }
    if (IsARuntime(object))
      out.referenced[OwnerKey(object.kind == "TrainingRuntime" ? object.name_space : "",
                              object.kind, object.name)] = value;
    if (const Value* const status = value.Find("status");
        status != nullptr && object.kind == "RayJob") {
      if (const Value* const cluster = status->Find("rayClusterName"))
        out.owners.Link(object.Key(), OwnerKey(object.name_space, "RayCluster", cluster->text));
    }
    return absl::OkStatus();
  }

  // Adds the pods that controllers are still to make for pod groups. A fault here is passed over,
  // as Finish meets it again.
  void Prepare(Collection& out) override {
    if (std::all_of(objects_.begin(), objects_.end(),
                    [](const DeferredObjects& each) { return each.empty(); }))
      return;
    pods_.emplace(out);
    for (std::size_t kind = 0; kind < kKinds.size(); ++kind) {
      for (const auto& [object, value] : objects_.at(kind).all()) {
        if (!NamesAGroup(value) || out.owners.IsSettled(object.Key())) continue;
        Document document = object.Open(value);
        Source source(object, document.root(), AsOwned(pods_->Below(object.Key()), out).free, out);
        const std::size_t before = out.pending.size();
        for (const Blueprint& blueprint :
             HasEnded(source.root) ? Blueprints() : kKinds.at(kind).read(source))
          AddPodsToCome(blueprint, source);
        source.ReportFaults();
        if (!document.status().ok()) out.pending.resize(before);
        if (out.pending.size() > before) out.owners.Settle(object.Key());
      }
    }
  }

  absl::Status Finish(Collection& out) override {
    absl::Status status;
    for (std::size_t kind = 0; pods_ && kind < kKinds.size() && status.ok(); ++kind) {
      const auto pods_of = [&](const Object& object) { return pods_->Below(object.Key()); };
      status = ForEachWorkload(objects_.at(kind), pods_of, out,
                               [&](const Object& object, const Field& root, const OwnedPods& pods) {
                                 if (!out.owners.IsSettled(object.Key()))
                                   AddGangs(kKinds.at(kind), object, root, pods, out);
                               });
    }
    return status;
  }

 private:
  static constexpr std::size_t kMostPodsToCome = 100'000;

  // A quick test that spares most objects a second reading.
  static bool NamesAGroup(const Value& value) {
    const auto is_it = [&](std::string_view key) {
      return key.substr(key.starts_with('@') ? 1 : 0) == value.key;
    };
    return std::any_of(kGroupKeys.begin(), kGroupKeys.end(), is_it) ||
           value.key == "scheduling.volcano.sh/group-name" ||
           std::any_of(value.children.begin(), value.children.end(), NamesAGroup);
  }

  // Adds a pending pod for each that the controller has yet to make.
  static void AddPodsToCome(const Blueprint& blueprint, const Source& source) {
    Collection& out = source.out;
    const auto joins = [&](const PodSet& set) {
      return JoinsAGroup(LabelsOf(set, source.object), out);
    };
    if (blueprint.is_suspended ||
        std::none_of(blueprint.sets.begin(), blueprint.sets.end(), joins) ||
        out.pending.size() + static_cast<std::size_t>(blueprint.size()) > kMostPodsToCome)
      return;
    for (const PodSet& set : blueprint.sets) {
      const auto pending = std::find_if(set.members.begin(), set.members.end(),
                                        [](const Member& pod) { return pod.spec; });
      PodTemplate pod =
          pending != set.members.end()
              ? *pending->spec
              : ReadPodTemplate(set.pod_template["spec"].Required(), set.pod_template["metadata"]);
      IgnoredRules ignored = blueprint.ignored;
      IgnorePlacementAnnotations(set.annotations(), ignored);
      if (set.exclusion || blueprint.exclusion)
        ignored.push_back({set.pod_template, "exclusive topology in a pod group"});
      for (const IgnoredRule& rule : ignored) pod.ignored.push_back(Notice::Of(rule));
      const auto spec = pending != set.members.end()
                            ? pending->spec
                            : std::make_shared<const PodTemplate>(std::move(pod));
      const PodLabels* const labels = out.around.Intern(LabelsOf(set, source.object));
      for (std::int64_t i = std::ssize(set.members); i < set.size(); ++i)
        out.pending.push_back({.pod = {.name = source.object.Qualify(detail::Format(
                                           "{} {} {}", blueprint.name, set.name, i))},
                               .labels = labels,
                               .spec = spec,
                               .origin = source.root.origin(),
                               .sequence = source.object.sequence,
                               .created = source.object.created,
                               .exists = false});
    }
  }

  void AddGangs(const Kind& kind, const Object& object, const Field& root, const OwnedPods& pods,
                Collection& out) const {
    if (HasEnded(root) || root["metadata"]["deletionTimestamp"] ||
        (pods.is_taken && kind.read != ReadLeaderWorkerSet)) {
      out.owners.Settle(object.Key());
      return;
    }
    Source source(object, root, pods.is_taken ? pods_->Below(object.Key()) : pods.free, out);
    for (Blueprint& blueprint : kind.read(source)) {
      // Each replica of a LeaderWorkerSet may have a pod group of its own.
      const auto is_taken = [&](const PodSet& set) { return AsOwned(set.members, out).is_taken; };
      if (std::any_of(blueprint.sets.begin(), blueprint.sets.end(), is_taken)) {
        out.owners.Settle(object.Key());
        continue;
      }
      for (const std::unique_ptr<Dialect>& dialect : *all_) dialect->Annotate(source, blueprint);
      if (!blueprint.is_a_gang && !source.pods.empty()) {
        NoteMissingPods(source, blueprint.size());
        continue;
      }
      out.owners.Settle(object.Key());
      if (!blueprint.is_a_gang && blueprint.is_suspended) {
        out.warnings.push_back(root.Describe("it is suspended, so it is left out"));
        continue;
      }
      BuildGang(std::move(blueprint), source);
    }
    source.ReportFaults();
  }

  const Dialects* all_;
  std::array<DeferredObjects, kKinds.size()> objects_;
  std::map<std::string, Origin> origins_;  // of those
  std::optional<PodsOfOwners> pods_;       // nothing if there are no objects
};

}  // namespace

std::unique_ptr<Dialect> NewTemplatedDialect(const Dialects* all) {
  return std::make_unique<TemplatedDialect>(all);
}

}  // namespace gangfit::manifests
