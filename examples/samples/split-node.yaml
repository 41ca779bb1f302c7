# The node has eight free GPUs, but six are in one local domain and two in another. So `wide`, which
# needs eight connected ones, does not fit. `narrow` does.
#   gangfit plan split-node.yaml
format: gangfit/v1
nodes:
- name: n1
  allocatable: {cpu: 96, nvidia.com/gpu: 8}
  devices:
  - {id: gpu0, resource: nvidia.com/gpu, domain: left}
  - {id: gpu1, resource: nvidia.com/gpu, domain: left}
  - {id: gpu2, resource: nvidia.com/gpu, domain: left}
  - {id: gpu3, resource: nvidia.com/gpu, domain: left}
  - {id: gpu4, resource: nvidia.com/gpu, domain: left}
  - {id: gpu5, resource: nvidia.com/gpu, domain: left}
  - {id: gpu6, resource: nvidia.com/gpu, domain: right}
  - {id: gpu7, resource: nvidia.com/gpu, domain: right}
gangs:
- name: wide
  pods: 1
  deviceDomain: required
  requests: {cpu: 32, nvidia.com/gpu: 8}
- name: narrow
  pods: 2
  deviceDomain: required
  requests: {cpu: 16, nvidia.com/gpu: 3}
