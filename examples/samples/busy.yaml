# `serve` evicts to get a rack, `pretrain` misses one by a node, and `embed` fills gaps.
#   gangfit plan --html page.html busy.yaml
format: gangfit/v1
topologies:
- name: network
  levels:
  - {name: block, key: block}
  - {name: rack, key: rack}
  - {name: host, key: kubernetes.io/hostname}
nodes:
- {name: gpu-a1-1, labels: {block: a, rack: r1}, allocatable: &gpu {cpu: 96, nvidia.com/gpu: 8}}
- {name: gpu-a1-2, labels: {block: a, rack: r1}, allocatable: *gpu}
- {name: gpu-a1-3, labels: {block: a, rack: r1}, allocatable: *gpu}
- {name: gpu-a1-4, labels: {block: a, rack: r1}, allocatable: *gpu}
- {name: gpu-a2-1, labels: {block: a, rack: r2}, allocatable: *gpu}
- {name: gpu-a2-2, labels: {block: a, rack: r2}, allocatable: *gpu}
- {name: gpu-a2-3, labels: {block: a, rack: r2}, allocatable: *gpu}
- {name: gpu-a2-4, labels: {block: a, rack: r2}, allocatable: *gpu}
- {name: gpu-a3-1, labels: {block: a, rack: r3}, allocatable: *gpu}
- {name: gpu-a3-2, labels: {block: a, rack: r3}, allocatable: *gpu}
- {name: gpu-a3-3, labels: {block: a, rack: r3}, allocatable: *gpu}
- {name: gpu-a3-4, labels: {block: a, rack: r3}, allocatable: *gpu}
- {name: gpu-b1-1, labels: {block: b, rack: r1}, allocatable: *gpu}
- {name: gpu-b1-2, labels: {block: b, rack: r1}, allocatable: *gpu}
- {name: gpu-b1-3, labels: {block: b, rack: r1}, allocatable: *gpu}
- {name: gpu-b1-4, labels: {block: b, rack: r1}, allocatable: *gpu, unschedulable: true}
- {name: gpu-b2-1, labels: {block: b, rack: r2}, allocatable: *gpu}
- {name: gpu-b2-2, labels: {block: b, rack: r2}, allocatable: *gpu}
- {name: gpu-b2-3, labels: {block: b, rack: r2}, allocatable: *gpu}
- {name: gpu-b2-4, labels: {block: b, rack: r2}, allocatable: *gpu}
- {name: gpu-b3-1, labels: {block: b, rack: r3}, allocatable: *gpu}
- {name: gpu-b3-2, labels: {block: b, rack: r3}, allocatable: *gpu}
- {name: gpu-b3-3, labels: {block: b, rack: r3}, allocatable: *gpu}
- {name: gpu-b3-4, labels: {block: b, rack: r3}, allocatable: *gpu}
- {name: cpu-1, allocatable: {cpu: 64}}
- {name: cpu-2, allocatable: {cpu: 64}}
- {name: cpu-3, allocatable: {cpu: 64}}
running:
- {name: chat-0, node: gpu-a1-1, priority: 50, requests: {cpu: 64, nvidia.com/gpu: 8}}
- {name: chat-1, node: gpu-a1-2, priority: 50, requests: {cpu: 64, nvidia.com/gpu: 8}}
- {name: rank-0, node: gpu-a1-3, priority: 50, requests: {cpu: 48, nvidia.com/gpu: 6}}
- {name: sweep-0, node: gpu-a2-2, requests: {cpu: 32, nvidia.com/gpu: 4}}
- {name: notebook, node: gpu-a2-3, requests: {cpu: 8, nvidia.com/gpu: 1}}
- {name: speech-0, node: gpu-a3-1, priority: 50, requests: {cpu: 64, nvidia.com/gpu: 8}}
- {name: speech-1, node: gpu-a3-2, priority: 50, requests: {cpu: 32, nvidia.com/gpu: 4}}
- {name: tune-0, node: gpu-b2-1, priority: 50, requests: {cpu: 64, nvidia.com/gpu: 8}}
- {name: eval-0, node: gpu-b2-2, priority: 50, requests: {cpu: 16, nvidia.com/gpu: 2}}
- {name: tune-1, node: gpu-b3-1, priority: 50, requests: {cpu: 64, nvidia.com/gpu: 8}}
- {name: tune-2, node: gpu-b3-2, priority: 50, requests: {cpu: 64, nvidia.com/gpu: 8}}
- {name: tune-3, node: gpu-b3-3, priority: 50, requests: {cpu: 64, nvidia.com/gpu: 8}}
- {name: rank-1, node: gpu-b3-4, priority: 50, requests: {cpu: 40, nvidia.com/gpu: 5}}
- {name: rank-2, node: gpu-a1-4, priority: 50, requests: {cpu: 24, nvidia.com/gpu: 3}}
- {name: eval-1, node: gpu-a3-3, priority: 50, requests: {cpu: 56, nvidia.com/gpu: 7}}
- {name: web-0, node: cpu-1, requests: {cpu: 40}}
- {name: web-1, node: cpu-2, requests: {cpu: 16}}
gangs:
- name: serve
  priority: 20
  preempt: true
  required: rack
  pods: 4
  requests: {cpu: 64, nvidia.com/gpu: 8}
- {name: pretrain, priority: 10, required: rack, pods: 4, requests: {cpu: 64, nvidia.com/gpu: 8}}
- {name: embed, preferred: rack, pods: 3, requests: {cpu: 8, nvidia.com/gpu: 2}}
