# One rack holds two fabrics. `east` has three nodes, but one has a failed GPU and another a busy
# one, so only `west` takes all of `train`.
#   gangfit plan fabric.yaml
format: gangfit/v1
topologies:
- name: network
  levels:
  - {name: rack, key: example.com/rack}
  - {name: host, key: kubernetes.io/hostname}
nodes:
- name: n1
  labels: &rack {example.com/rack: r1}
  allocatable: &tray {cpu: 72, nvidia.com/gpu: 2}
  devices: &east
  - {id: gpu0, resource: nvidia.com/gpu, domain: board, fabrics: [east]}
  - {id: gpu1, resource: nvidia.com/gpu, domain: board, fabrics: [east]}
- {name: n2, labels: *rack, allocatable: *tray, devices: *east}
- name: n3
  labels: *rack
  allocatable: *tray
  devices:
  - {id: gpu0, resource: nvidia.com/gpu, domain: board, fabrics: [east]}
  - {id: gpu1, resource: nvidia.com/gpu, domain: board, fabrics: [east], healthy: false}
- name: n4
  labels: *rack
  allocatable: *tray
  devices: &west
  - {id: gpu0, resource: nvidia.com/gpu, domain: board, fabrics: [west]}
  - {id: gpu1, resource: nvidia.com/gpu, domain: board, fabrics: [west]}
- {name: n5, labels: *rack, allocatable: *tray, devices: *west}
running:
- {name: notebook, node: n2, requests: {nvidia.com/gpu: 1}, devices: [{id: gpu0}]}
gangs:
- name: train
  required: rack
  fabric: required
  pods: 2
  requests: {cpu: 64, nvidia.com/gpu: 2}
