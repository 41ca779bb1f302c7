# A gang that lost a node, a large gang that has to wait, and two small ones behind it.
format: gangfit/v1
now: 2026-03-01T09:00:00Z
topologies:
  - name: network
    levels: [{name: rack, key: rack}, {name: host, key: kubernetes.io/hostname}]
nodes:
  - {name: a1, labels: {rack: a}, allocatable: {nvidia.com/gpu: 8}}
  - {name: b1, labels: {rack: b}, allocatable: {nvidia.com/gpu: 8}}
  - {name: b2, labels: {rack: b}, allocatable: {nvidia.com/gpu: 8}}
  - {name: c1, labels: {rack: c}, allocatable: {nvidia.com/gpu: 8}}
  - {name: c2, labels: {rack: c}, allocatable: {nvidia.com/gpu: 8}}
  - {name: c3, labels: {rack: c}, allocatable: {nvidia.com/gpu: 8}}
running:
  - {name: train-0, node: a1, gang: train, index: 0}
  - {name: notebook, node: c1, requests: {nvidia.com/gpu: 1}}
gangs:
  - {name: train, priority: 9, pods: 2, required: rack, requests: {nvidia.com/gpu: 8}, repair: true}
  - name: large
    priority: 5
    pods: 3
    required: rack
    requests: {nvidia.com/gpu: 8}
    holdUntil: 2026-03-01T12:00:00Z
  - {name: sweep, pods: 2, requests: {nvidia.com/gpu: 8}}
  - {name: service, pods: 1, requests: {nvidia.com/gpu: 4}, preemptible: false}
