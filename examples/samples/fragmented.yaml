# Five nodes are free, but no rack has four of them, so `pretrain` does not fit. `sweep` does.
#   gangfit plan fragmented.yaml
format: gangfit/v1
topologies:
- name: network
  levels:
  - {name: rack, key: example.com/rack}
  - {name: host, key: kubernetes.io/hostname}
nodes:
- {name: n1, labels: {example.com/rack: r1}, allocatable: &gpu-node {cpu: 96, nvidia.com/gpu: 8}}
- {name: n2, labels: {example.com/rack: r1}, allocatable: *gpu-node}
- {name: n3, labels: {example.com/rack: r1}, allocatable: *gpu-node}
- {name: n4, labels: {example.com/rack: r1}, allocatable: *gpu-node}
- {name: n5, labels: {example.com/rack: r2}, allocatable: *gpu-node}
- {name: n6, labels: {example.com/rack: r2}, allocatable: *gpu-node}
- {name: n7, labels: {example.com/rack: r2}, allocatable: *gpu-node, unschedulable: true}
- name: n8
  labels: {example.com/rack: r2}
  allocatable: *gpu-node
  taints:
  - {key: example.com/repair, effect: NoSchedule}
running:
- {name: notebook, node: n1, requests: {cpu: 2500m, nvidia.com/gpu: 1}}
gangs:
- name: pretrain
  priority: 10
  required: rack
  pods: 4
  requests: {cpu: 64, nvidia.com/gpu: 8}
- name: sweep
  groups:
  - name: trial
    replicas: 2
    spreadReplicas: {level: rack, max: 1}
    required: rack
    pods: 3
    requests: {cpu: 8, nvidia.com/gpu: 4}
