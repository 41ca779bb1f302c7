// The dialects whose gangs are made of, or named by, Pod objects.
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "gangfit/detail/base/format.h"
#include "lib/manifests/dialect.h"
#include "lib/manifests/dra.h"
#include "lib/manifests/kai.h"
#include "lib/manifests/kueue_job.h"
#include "lib/manifests/members.h"
#include "lib/manifests/pod_gang.h"
#include "lib/manifests/volcano_job.h"
#include "lib/manifests/volcano_pod_group.h"

namespace gangfit::manifests {
namespace {

bool Is(const Object& object, std::string_view group, std::string_view kind) {
  return object.api_group == group && object.kind == kind;
}

// Calls `read(object, root, pods)` on each object, with the pods that name it under one of `keys`.
template <class Read>
absl::Status ForEachOwner(const Deferred& objects, std::initializer_list<std::string_view> keys,
                          Collection& out, const Read& read) {
  if (objects.empty()) return absl::OkStatus();
  PodsByOwner pods = PodsBy(keys, out);
  return objects.ForEach([&](const Object& object, const Field& root) {
    read(object, root, pods[object.Qualify(object.name)]);
  });
}

class PodGangDialect final : public Dialect {
 public:
  [[nodiscard]] bool Reads(const Object& object) const override {
    return Is(object, "scheduler.grove.io", "PodGang");
  }

  absl::Status Read(const Object& object, const Value& value, Collection& /*out*/) override {
    gangs_.Add(object, value);
    return absl::OkStatus();
  }

  absl::Status Finish(Collection& out) override {
    PodGangReader::PodsByName pods;
    if (!gangs_.empty())
      ForEachPod(out, [&](const Member& member) { pods.emplace(member.pod->name, member); });
    return gangs_.ForEach([&](const Object& object, const Field& root) {
      PodGangReader::Read(object, root, pods, out);
    });
  }

 private:
  Deferred gangs_;
};

class VolcanoDialect final : public Dialect {
 public:
  [[nodiscard]] bool Reads(const Object& object) const override {
    return Is(object, "topology.volcano.sh", "HyperNode") ||
           Is(object, "batch.volcano.sh", "Job") || Is(object, "scheduling.volcano.sh", "PodGroup");
  }

  absl::Status Read(const Object& object, const Value& value, Collection& /*out*/) override {
    if (object.kind == "HyperNode") {
      tree_.Add(object, value);
    } else {
      (object.kind == "Job" ? jobs_ : groups_).Add(object, value);
    }
    return absl::OkStatus();
  }

  absl::Status AddTopologies(Collection& out) override { return tree_.AddTopology(out); }

  absl::Status Finish(Collection& out) override {
    absl::Status status =
        ForEachOwner(jobs_, {"volcano.sh/job-name"}, out,
                     [&](const Object& object, const Field& root, const Owned& pods) {
                       VolcanoJobReader::Read(object, root, tree_, pods.free, out);
                     });
    if (!status.ok()) return status;
    return ForEachOwner(groups_, {kVolcanoGroupKey}, out,
                        [&](const Object& object, const Field& root, Owned& pods) {
                          for (const Field& owner : root["metadata"]["ownerReferences"].Items())
                            pods.is_taken =
                                pods.is_taken ||
                                (owner["kind"].Text() == "Job" &&
                                 out.workload_names.contains(object.Qualify(owner["name"].Text())));
                          if (HasPods(pods, root, out))
                            VolcanoGroupReader::Read(object, root, tree_, pods.free, out);
                        });
  }

 private:
  HyperNodes tree_;
  Deferred jobs_;
  Deferred groups_;
};

class KaiDialect final : public Dialect {
 public:
  [[nodiscard]] bool Reads(const Object& object) const override {
    return Is(object, "kai.scheduler", "Topology") || Is(object, "scheduling.run.ai", "PodGroup");
  }

  absl::Status Read(const Object& object, const Value& value, Collection& /*out*/) override {
    object.kind == "Topology" ? topologies_.Add(object, value) : groups_.Add(object, value);
    return absl::OkStatus();
  }

  absl::Status AddTopologies(Collection& out) override { return topologies_.AddTo("KAI", out); }

  absl::Status Finish(Collection& out) override {
    return ForEachOwner(groups_, {kKaiGroupKey}, out,
                        [&](const Object& object, const Field& root, const Owned& pods) {
                          if (HasPods(pods, root, out))
                            KaiGroupReader::Read(object, root, topologies_, pods.free, out);
                        });
  }

 private:
  LabelTopologies topologies_;
  Deferred groups_;
};

class KueueDialect final : public Dialect {
 public:
  [[nodiscard]] bool Reads(const Object& object) const override {
    return Is(object, "kueue.x-k8s.io", "Topology") ||
           Is(object, "kueue.x-k8s.io", "ResourceFlavor") ||
           Is(object, "kueue.x-k8s.io", "WorkloadPriorityClass") || Is(object, "batch", "Job");
  }

  absl::Status Read(const Object& object, const Value& value, Collection& /*out*/) override {
    Document document = object.Open(value);
    const Field root = document.root();
    if (object.kind == "Topology") {
      kueue_.topologies.Add(object, value);
    } else if (object.kind == "Job") {
      jobs_.Add(object, value);
    } else if (object.kind == "WorkloadPriorityClass") {
      kueue_.priorities[object.name] = static_cast<std::int32_t>(
          root["value"].Required().Integer(INT32_MIN, INT32_MAX).value_or(0));
    } else if (root["spec"]["nodeLabels"] || root["spec"]["tolerations"]) {
      kueue_.has_flavor_rules = true;
    }
    return document.status();
  }

  absl::Status AddTopologies(Collection& out) override {
    return kueue_.topologies.AddTo("Kueue", out);
  }

  absl::Status Finish(Collection& out) override {
    return ForEachOwner(jobs_, {"batch.kubernetes.io/job-name", "job-name"}, out,
                        [&](const Object& object, const Field& root, const Owned& pods) {
                          KueueJobReader::Read(object, root, kueue_, pods, out);
                        });
  }

 private:
  KueueObjects kueue_;
  Deferred jobs_;
};

// Each pending pod that no gang has is one of its own.
class LonePodDialect final : public Dialect {
 public:
  [[nodiscard]] bool Reads(const Object& /*object*/) const override { return false; }
  absl::Status Read(const Object& /*object*/, const Value& /*value*/,
                    Collection& /*out*/) override {
    return absl::OkStatus();
  }

  absl::Status Finish(Collection& out) override {
    std::unordered_map<std::string, Workload*> owners;
    for (Workload& workload : out.workloads) owners.emplace(workload.name(), &workload);
    for (PendingPod& each : out.pending) {
      const auto owner = owners.find(each.pod.gang);
      if (owner == owners.end()) {
        Add(each, out);
      } else {
        owner->second->input.pod_names[{WithoutFirstCopies(each.pod.group), each.pod.index}] =
            each.pod.name;
      }
    }
    return absl::OkStatus();
  }

 private:
  static void Add(PendingPod& each, Collection& out) {
    Workload& workload = out.workloads.emplace_back(
        Workload{{.origin = each.origin}, each.labels->Text(kNamespaceKey), each.sequence});
    workload.root().name =
        out.workload_names.contains(each.pod.name) ? "pod " + each.pod.name : each.pod.name;
    const auto note = [&](const std::string& rule) {
      workload.notices.push_back(
          {"",
           {rule, detail::Format(R"({}: Pod "{}": {} is not honoured)", each.origin.ToString(),
                                 each.pod.name, rule)}});
    };
    const std::string group =
        each.pod.gang +
        each.labels->Text(each.labels->Find(kVolcanoGroupKey) ? kVolcanoGroupKey : kKaiGroupKey);
    if (!group.empty()) note("its gang (not in the input)");
    if (each.labels->Find("kueue.x-k8s.io/pod-group-name")) note("its Kueue pod group");
    if (each.labels->Find(kAsksForTopologyKey)) note("its topology annotation (without its owner)");
    FillCopies(workload, "", workload.root(), {{{&each.pod, each.labels, each.spec}}},
               [](std::int64_t /*copy*/) { return std::string(); });
    const std::optional<std::int32_t> priority =
        each.spec->priority ? each.spec->priority : FindPriority(out, each.spec->priority_class);
    if (!priority)
      note(detail::Format("PriorityClass {} (not in the input)", each.spec->priority_class));
    workload.input.request.gang.priority = priority.value_or(0);
  }
};

}  // namespace

void AddSchedulerDialects(Dialects& dialects) {
  dialects.push_back(std::make_unique<PodGangDialect>());
  dialects.push_back(std::make_unique<VolcanoDialect>());
  dialects.push_back(std::make_unique<KaiDialect>());
  dialects.push_back(std::make_unique<KueueDialect>());
  dialects.push_back(std::make_unique<LonePodDialect>());
  dialects.push_back(std::make_unique<DraDialect>());
}

}  // namespace gangfit::manifests
