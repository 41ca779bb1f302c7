# Clearing rack r1 would cost 4. In r2, a spare copy of "sweep" and a notebook cost 3.
format: gangfit/v1
topologies:
- name: network
  levels: [{name: rack, key: rack}, {name: host, key: kubernetes.io/hostname}]
nodes:
- {name: a1, labels: {rack: r1}, allocatable: {nvidia.com/gpu: 8}}
- {name: a2, labels: {rack: r1}, allocatable: {nvidia.com/gpu: 8}}
- {name: b1, labels: {rack: r2}, allocatable: {nvidia.com/gpu: 8}}
- {name: b2, labels: {rack: r2}, allocatable: {nvidia.com/gpu: 8}}
- {name: c1, labels: {rack: r3}, allocatable: {nvidia.com/gpu: 12}}
running:
- {name: tune-0, node: a1, gang: tune, index: 0, evictionCost: 2}
- {name: tune-1, node: a2, gang: tune, index: 1, evictionCost: 2}
- {name: notebook, node: b1, requests: {nvidia.com/gpu: 1}}
- {name: sweep-0-0, node: c1, gang: sweep, group: "trial[0]", index: 0}
- {name: sweep-0-1, node: c1, gang: sweep, group: "trial[0]", index: 1}
- {name: sweep-1-0, node: b2, gang: sweep, group: "trial[1]", index: 0}
- {name: sweep-1-1, node: c1, gang: sweep, group: "trial[1]", index: 1}
gangs:
- {name: tune, pods: 2, requests: {nvidia.com/gpu: 8}}
- name: sweep
  groups: [{name: trial, replicas: 2, minReplicas: 1, pods: 2, requests: {nvidia.com/gpu: 4}}]
- {name: urgent, priority: 10, preempt: true, required: rack, pods: 2, requests: {nvidia.com/gpu: 8}}
