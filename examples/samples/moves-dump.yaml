# A cluster's dump in which every host is partly used, and a new Job needs a whole one.
# `gangfit move --fit train` moves a replica of chat. The other pods stay, each for its own reason.
apiVersion: v1
kind: List
items:
- apiVersion: v1
  kind: Node
  metadata: {name: n1, labels: {kubernetes.io/hostname: n1}}
  status: {allocatable: {nvidia.com/gpu: 8}}
- apiVersion: v1
  kind: Node
  metadata: {name: n2, labels: {kubernetes.io/hostname: n2}}
  status: {allocatable: {nvidia.com/gpu: 8}}
- apiVersion: v1
  kind: Node
  metadata: {name: n3, labels: {kubernetes.io/hostname: n3}}
  status: {allocatable: {nvidia.com/gpu: 8}}
- apiVersion: v1
  kind: Pod
  metadata:
    name: chat-5d-a
    labels: {app: chat, pod-template-hash: 5d}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: chat-5d, controller: true}]
  spec:
    nodeName: n1
    containers: [{name: main, ports: [{hostPort: 8000}], resources: {limits: {nvidia.com/gpu: 2}}}]
- apiVersion: v1
  kind: Pod
  metadata:
    name: chat-5d-b
    labels: {app: chat, pod-template-hash: 5d}
    ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: chat-5d, controller: true}]
  spec:
    nodeName: n2
    containers: [{name: main, ports: [{hostPort: 8000}], resources: {limits: {nvidia.com/gpu: 2}}}]
- apiVersion: v1
  kind: Pod
  metadata:
    name: search-0
    annotations: {karpenter.sh/do-not-disrupt: "true"}
    ownerReferences: [{apiVersion: apps/v1, kind: StatefulSet, name: search, controller: true}]
  spec:
    nodeName: n2
    containers: [{name: main, resources: {limits: {nvidia.com/gpu: 4}}}]
- apiVersion: v1
  kind: Pod
  metadata: {name: notebook}
  spec:
    nodeName: n3
    containers: [{name: main, resources: {limits: {nvidia.com/gpu: 1}}}]
- apiVersion: policy/v1
  kind: PodDisruptionBudget
  metadata: {name: chat, generation: 1}
  spec: {maxUnavailable: 1, selector: {matchLabels: {app: chat}}}
  status: {observedGeneration: 1, disruptionsAllowed: 1}
- apiVersion: batch/v1
  kind: Job
  metadata: {name: train}
  spec:
    template:
      spec:
        containers: [{name: main, resources: {limits: {nvidia.com/gpu: 8}}}]
