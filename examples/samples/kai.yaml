# A KAI PodGroup whose leader already runs, which ties its pending workers to that rack.
apiVersion: v1
kind: NodeList
items:
- metadata: {name: n1, labels: {example.com/rack: "1"}}
  status: &gpus {allocatable: {cpu: 64, nvidia.com/gpu: "8"}}
- {metadata: {name: n2, labels: {example.com/rack: "1"}}, status: *gpus}
- {metadata: {name: n3, labels: {example.com/rack: "2"}}, status: *gpus}
- {metadata: {name: n4, labels: {example.com/rack: "2"}}, status: *gpus}
---
apiVersion: kai.scheduler/v1alpha1
kind: Topology
metadata: {name: network}
spec:
  levels: [{nodeLabel: example.com/rack}, {nodeLabel: kubernetes.io/hostname}]
---
apiVersion: scheduling.run.ai/v2alpha2
kind: PodGroup
metadata: {name: serve}
spec:
  topologyConstraint: {topology: network, requiredTopologyLevel: example.com/rack}
  subGroups: [{name: leader, minMember: 1}, {name: worker, minMember: 2}]
---
apiVersion: v1
kind: PodList
items:
- metadata:
    name: serve-leader
    annotations: &group {pod-group-name: serve}
    labels: {kai.scheduler/subgroup-name: leader}
  spec:
    nodeName: n4
    containers: [{name: main, resources: {requests: {cpu: 4}}}]
- metadata: &worker
    name: serve-worker-0
    annotations: *group
    labels: {kai.scheduler/subgroup-name: worker}
  spec: &spec
    containers: [{name: main, resources: {limits: {nvidia.com/gpu: "8"}}}]
- {metadata: {<<: *worker, name: serve-worker-1}, spec: *spec}
