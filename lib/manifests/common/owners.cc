#include "lib/manifests/common/owners.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/match.h"

namespace gangfit::manifests {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 10> kOwnerLabels = {{
    {"batch.kubernetes.io/job-name", "Job"},
    {"job-name", "Job"},
    {"volcano.sh/job-name", "VolcanoJob"},
    {"jobset.sigs.k8s.io/jobset-name", "JobSet"},
    {"jobset.sigs.k8s.io/jobset-name", "TrainJob"},
    {"leaderworkerset.sigs.k8s.io/name", "LeaderWorkerSet"},
    {"training.kubeflow.org/job-name", "KubeflowJob"},
    {"ray.io/cluster", "RayCluster"},
    {"nvidia.com/dynamo-graph-deployment-name", "DynamoGraphDeployment"},
    {"app.kubernetes.io/part-of", "PodCliqueSet"},
}};

}  // namespace

std::vector<std::string> OwnersOf(const PodLabels& labels) {
  std::string name_space;
  std::string_view hash;
  std::vector<std::string_view> references;
  std::vector<std::pair<std::string_view, std::string_view>> labelled;
  labels.ForEach([&](std::string_view key, std::string_view value) {
    if (key == kNamespaceKey) name_space = value;
    if (key == kOwnerKey) references.push_back(value);
    if (key == "pod-template-hash") hash = value;
    for (const auto& [label, kind] : kOwnerLabels) {
      if (key == label) labelled.emplace_back(kind, value);
    }
  });
  std::vector<std::string> owners;
  for (std::string_view reference : references) {
    owners.emplace_back(name_space).append("/").append(reference);
    // A Deployment names its ReplicaSet by adding a dash and the hash.
    constexpr std::string_view kSet = "ReplicaSet/";
    if (!reference.starts_with(kSet) || hash.empty()) continue;
    reference.remove_prefix(kSet.size());
    if (reference.size() > hash.size() && reference.ends_with(hash))
      labelled.emplace_back("Deployment", reference.substr(0, reference.size() - hash.size() - 1));
  }
  // Charts of every kind set the label by which Grove names its set.
  const bool is_groves = labels.Find("app.kubernetes.io/managed-by") == "grove-operator" ||
                         labels.Find("grove.io/podclique");
  for (const auto& [kind, name] : labelled) {
    std::string key = OwnerKey(name_space, kind, name);
    if ((kind != "PodCliqueSet" || is_groves) && std::count(owners.begin(), owners.end(), key) == 0)
      owners.push_back(std::move(key));
  }
  return owners;
}

std::string JobOf(const PodLabels& labels) {
  const std::vector<std::string> owners = OwnersOf(labels);
  if (owners.empty()) return "";
  // An owner that a label names is above the one that made the pod.
  return Qualified(labels.Text(kNamespaceKey), owners.back().substr(owners.back().rfind('/') + 1));
}

void Owners::Add(const Object& object, const Value& value) {
  // Faults are for the object's own reader to find.
  const Value none;
  const Value* const metadata = value.Find("metadata");
  Document document(metadata != nullptr ? *metadata : none, object.file);
  Document no_spec(none, object.file);
  const std::string key = object.Key();
  owners_.try_emplace(key);
  for (const std::string& owner :
       OwnersOf(ReadPodLabels(object.name_space, document.root(), no_spec.root())))
    Link(owner, key);
  if (object.kind == "JobSet") Link(OwnerKey(object.name_space, "TrainJob", object.name), key);
}

void Owners::Link(const std::string& owner, const std::string& owned) {
  if (owner == owned) return;
  owners_[owned].push_back(owner);
  owned_[owner].push_back(owned);
}

void Owners::AddPod(const PodLabels& labels) {
  for (std::string& owner : OwnersOf(labels)) owners_of_pods_.insert(std::move(owner));
}

bool Owners::OwnsAnything(const std::string& key) const {
  return owned_.contains(key) || owners_of_pods_.contains(key);
}

bool Owners::OwnsA(const std::string& key, std::string_view kind) const {
  const auto owned = owned_.find(key);
  const std::string part = OwnerKey("", kind, "");
  return owned != owned_.end() &&
         std::any_of(owned->second.begin(), owned->second.end(),
                     [&](const std::string& each) { return absl::StrContains(each, part); });
}

std::vector<std::string> Owners::Of(const std::string& key) const {
  const auto owners = owners_.find(key);
  return owners == owners_.end() ? std::vector<std::string>() : owners->second;
}

std::vector<std::string> Owners::Above(const std::string& key) const { return Reach(owners_, key); }
std::vector<std::string> Owners::Below(const std::string& key) const { return Reach(owned_, key); }

bool Owners::IsSettled(const std::string& key) const {
  const std::vector<std::string> above = Above(key);
  return std::any_of(above.begin(), above.end(),
                     [&](const std::string& each) { return settled_.contains(each); });
}

std::vector<std::string> Owners::Reach(const Links& links, const std::string& from) {
  std::vector<std::string> reached{from};
  std::unordered_set<std::string> seen{from};
  for (std::size_t i = 0; i < reached.size(); ++i) {
    const auto next = links.find(reached[i]);
    if (next == links.end()) continue;
    for (const std::string& key : next->second) {
      if (seen.insert(key).second) reached.push_back(key);
    }
  }
  return reached;
}

}  // namespace gangfit::manifests
