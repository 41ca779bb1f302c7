# Nodes that list their devices in an annotation. `a` declares a fabric with `b`, and a pod has one
# of its GPUs. `c` is in no fabric, so `tune` takes the three GPUs that are left in that one.
#   gangfit plan inventory.yaml
apiVersion: v1
kind: Node
metadata:
  name: a
  uid: uid-of-a
  resourceVersion: "100"
  annotations:
    topology.volcano.sh/device-inventory: |
      {"apiVersion": "topology.volcano.sh/v1alpha1", "generation": 1,
       "observedAt": "2026-03-01T09:00:00Z",
       "devices": [
         {"id": "a-gpu0", "resourceName": "nvidia.com/gpu", "localDomain": "board", "health": "Healthy"},
         {"id": "a-gpu1", "resourceName": "nvidia.com/gpu", "localDomain": "board", "health": "Healthy"}],
       "localDomains": [{"id": "board", "devices": ["a-gpu0", "a-gpu1"]}],
       "fabrics": [{"id": "east", "ownerNode": "a", "interconnect": "nvlink",
                    "members": [{"node": "a", "localDomains": ["board"]},
                                {"node": "b", "localDomains": ["board"]}]}]}
status:
  allocatable: {cpu: 72, nvidia.com/gpu: 2}
---
apiVersion: v1
kind: Node
metadata:
  name: b
  uid: uid-of-b
  resourceVersion: "100"
  annotations:
    topology.volcano.sh/device-inventory: |
      {"apiVersion": "topology.volcano.sh/v1alpha1", "generation": 1,
       "observedAt": "2026-03-01T09:00:00Z",
       "devices": [
         {"id": "b-gpu0", "resourceName": "nvidia.com/gpu", "localDomain": "board", "health": "Healthy"},
         {"id": "b-gpu1", "resourceName": "nvidia.com/gpu", "localDomain": "board", "health": "Healthy"}],
       "localDomains": [{"id": "board", "devices": ["b-gpu0", "b-gpu1"]}]}
status:
  allocatable: {cpu: 72, nvidia.com/gpu: 2}
---
apiVersion: v1
kind: Node
metadata:
  name: c
  uid: uid-of-c
  resourceVersion: "100"
  annotations:
    topology.volcano.sh/device-inventory: |
      {"apiVersion": "topology.volcano.sh/v1alpha1", "generation": 1,
       "observedAt": "2026-03-01T09:00:00Z",
       "devices": [
         {"id": "c-gpu0", "resourceName": "nvidia.com/gpu", "localDomain": "board", "health": "Healthy"},
         {"id": "c-gpu1", "resourceName": "nvidia.com/gpu", "localDomain": "board", "health": "Healthy"}],
       "localDomains": [{"id": "board", "devices": ["c-gpu0", "c-gpu1"]}]}
status:
  allocatable: {cpu: 72, nvidia.com/gpu: 2}
---
apiVersion: v1
kind: Pod
metadata:
  name: notebook
  annotations:
    gangfit.github.io/device-ids: '["a-gpu0"]'
spec:
  nodeName: a
  containers:
  - {name: main, resources: {limits: {nvidia.com/gpu: 1}}}
---
format: gangfit/v1
gangs:
- name: tune
  deviceDomain: required
  fabric: preferred
  pods: 3
  requests: {cpu: 16, nvidia.com/gpu: 1}
