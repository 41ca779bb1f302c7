# pretrain needs a whole rack, and only r1 can be cleared. Its tenant, tune, needs 4 GPUs on each of
# two nodes, so a pod of web has to make way for it first.
#   gangfit move examples/samples/moves.yaml
format: gangfit/v1
topologies:
- name: network
  levels: [{name: rack, key: rack}, {name: host, key: kubernetes.io/hostname}]
nodes:
- {name: a1, labels: {rack: r1}, allocatable: {nvidia.com/gpu: 8}}
- {name: a2, labels: {rack: r1}, allocatable: {nvidia.com/gpu: 8}}
- {name: b1, labels: {rack: r2}, allocatable: {nvidia.com/gpu: 8}}
- {name: b2, labels: {rack: r2}, allocatable: {nvidia.com/gpu: 8}}
- {name: c1, labels: {rack: r3}, allocatable: {nvidia.com/gpu: 8}}
- {name: c2, labels: {rack: r3}, allocatable: {nvidia.com/gpu: 8}}
running:
- {name: tune-0, node: a1, gang: tune, index: 0}
- {name: tune-1, node: a2, gang: tune, index: 1}
- {name: web-0, node: b1, gang: web, index: 0}
- {name: web-1, node: c2, gang: web, index: 1}
- {name: notebook-ann, node: b1, requests: {nvidia.com/gpu: 4}}
- {name: notebook-bo, node: b2, requests: {nvidia.com/gpu: 4}}
- {name: notebook-cy, node: c1, requests: {nvidia.com/gpu: 6}}
- {name: notebook-di, node: c2, requests: {nvidia.com/gpu: 6}}
gangs:
- {name: tune, pods: 2, required: rack, requests: {nvidia.com/gpu: 4}, moves: whole}
- {name: web, pods: 2, requests: {nvidia.com/gpu: 2}, moves: singly}
- {name: pretrain, pods: 2, required: rack, requests: {nvidia.com/gpu: 8}}
goal: {fit: pretrain}
