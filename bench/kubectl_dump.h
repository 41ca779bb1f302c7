// A made-up cluster, written as `kubectl get nodes,pods,jobs -A` would.
#pragma once

#include <cstddef>
#include <cstdint>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_replace.h"
#include "fmt/format.h"
#include "nlohmann/json.hpp"

namespace gangfit::bench {

class KubectlDump {
 public:
  static constexpr std::int64_t kPodsPerNode = 30;

  // 16 nodes make a rack. One Job needs 8 whole nodes in one.
  static void Write(std::int64_t nodes, bool as_json, std::ostream& out) {
    const KubectlDump dump(as_json);
    out << (as_json ? "{\n    \"apiVersion\": \"v1\",\n    \"items\": [\n"
                    : "apiVersion: v1\nitems:\n");
    const std::string_view comma = as_json ? ",\n" : "";
    const std::string node = dump.Item(kNode);
    const std::string pod = dump.Item(kPod);
    for (std::int64_t i = 0; i < nodes; ++i) {
      out << absl::StrReplaceAll(node,
                                 {{"NODE", std::to_string(i)}, {"RACK", std::to_string(i / 16)}})
          << comma;
    }
    for (std::int64_t i = 0; i < nodes * kPodsPerNode; ++i) {
      out << absl::StrReplaceAll(pod, {{"NODE", std::to_string(i % nodes)},
                                       {"APP", std::to_string(i / 10)},
                                       {"POD", fmt::format("{:06}", i)}})
          << comma;
    }
    out << dump.Item(kJob) << (as_json ? "\n    ],\n    \"kind\": \"List\"\n}\n" : "kind: List\n");
  }

 private:
  static constexpr std::string_view kNode = R"({"apiVersion": "v1", "kind": "Node",
    "metadata": {"name": "node-NODE", "uid": "7c9e6679-7425-40de-944b-NODE", "resourceVersion": "81NODE",
      "labels": {"kubernetes.io/arch": "amd64", "kubernetes.io/os": "linux",
        "kubernetes.io/hostname": "node-NODE", "example.com/rack": "rack-RACK"}},
    "spec": {"providerID": "metal://node-NODE"},
    "status": {"allocatable": {"cpu": "128", "memory": "1Ti", "nvidia.com/gpu": "8", "pods": "110"},
      "conditions": [{"type": "Ready", "status": "True", "reason": "KubeletReady"}]}})";

  static constexpr std::string_view kPod = R"({"apiVersion": "v1", "kind": "Pod",
    "metadata": {"name": "app-APP-6d4cf56db6-POD", "namespace": "services", "resourceVersion": "90POD",
      "uid": "f47ac10b-58cc-4372-a567-0e02b2POD", "creationTimestamp": "2026-03-01T09:00:00Z",
      "generateName": "app-APP-6d4cf56db6-", "labels": {"app": "app-APP", "pod-template-hash": "6d4cf56db6"},
      "ownerReferences": [{"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "app-APP-6d4cf56db6",
        "controller": true, "blockOwnerDeletion": true, "uid": "16fd2706-8baf-433b-82eb-APP"}]},
    "spec": {"nodeName": "node-NODE", "priority": 0, "restartPolicy": "Always", "dnsPolicy": "ClusterFirst",
      "schedulerName": "default-scheduler", "serviceAccountName": "default", "terminationGracePeriodSeconds": 30,
      "containers": [{"name": "main", "image": "example.com/app-APP:v1", "imagePullPolicy": "IfNotPresent",
        "env": [{"name": "LOG_LEVEL", "value": "info"}], "ports": [{"containerPort": 8080, "protocol": "TCP"}],
        "resources": {"limits": {"memory": "2Gi"}, "requests": {"cpu": "500m", "memory": "1Gi"}},
        "terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File",
        "volumeMounts": [{"name": "kube-api-access", "readOnly": true,
          "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}]}],
      "tolerations": [
        {"key": "node.kubernetes.io/not-ready", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300},
        {"key": "node.kubernetes.io/unreachable", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}],
      "volumes": [{"name": "kube-api-access", "projected": {"defaultMode": 420,
        "sources": [{"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}}]}}]},
    "status": {"phase": "Running", "qosClass": "Burstable", "startTime": "2026-03-01T09:00:00Z",
      "conditions": [
        {"type": "Initialized", "status": "True", "lastTransitionTime": "2026-03-01T09:00:00Z"},
        {"type": "Ready", "status": "True", "lastTransitionTime": "2026-03-01T09:00:02Z"},
        {"type": "ContainersReady", "status": "True", "lastTransitionTime": "2026-03-01T09:00:02Z"},
        {"type": "PodScheduled", "status": "True", "lastTransitionTime": "2026-03-01T09:00:00Z"}],
      "containerStatuses": [{"name": "main", "image": "example.com/app-APP:v1", "ready": true, "restartCount": 0,
        "containerID": "containerd://9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0POD",
        "state": {"running": {"startedAt": "2026-03-01T09:00:01Z"}}}]}})";

  static constexpr std::string_view kJob = R"({"apiVersion": "batch/v1", "kind": "Job",
    "metadata": {"name": "train"},
    "spec": {"parallelism": 8, "template": {
      "metadata": {"annotations": {"kueue.x-k8s.io/podset-required-topology": "example.com/rack"}},
      "spec": {"containers": [{"name": "main", "resources": {"limits": {"nvidia.com/gpu": "8"}}}]}}}})";

  explicit KubectlDump(bool as_json) : as_json_(as_json) {}

  [[nodiscard]] std::string Item(std::string_view text) const {
    const nlohmann::json item = nlohmann::json::parse(text);
    if (!as_json_) return "- " + AsYaml(item, "  ").substr(2);
    const std::string indent(8, ' ');
    return indent + absl::StrReplaceAll(item.dump(4), {{"\n", "\n" + indent}});
  }

  // The values are plain enough to need no quotes.
  static std::string AsYaml(const nlohmann::json& map, const std::string& indent) {
    std::string text;
    for (const auto& [key, value] : map.items()) {
      text.append(indent).append(key).append(":");
      if (value.is_object()) {
        text += "\n" + AsYaml(value, indent + "  ");
      } else if (value.is_array()) {
        text += "\n";
        for (const nlohmann::json& item : value)
          text += indent + "- " + AsYaml(item, indent + "  ").substr(indent.size() + 2);
      } else {
        text += fmt::format(" {}\n", value.is_string() ? value.get<std::string>() : value.dump());
      }
    }
    return text;
  }

  bool as_json_;
};

}  // namespace gangfit::bench
