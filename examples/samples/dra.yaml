# Each worker claims a GPU of at least 80 GiB and a NIC on its PCIe root. Node n1 has small GPUs, and
# on n2 the only NIC is next to a GPU that is tainted.
apiVersion: v1
kind: NodeList
items:
- {metadata: {name: n1}, status: {allocatable: {cpu: 64}}}
- {metadata: {name: n2}, status: {allocatable: {cpu: 64}}}
- {metadata: {name: n3}, status: {allocatable: {cpu: 64}}}
---
apiVersion: resource.k8s.io/v1
kind: ResourceSliceList
items:
- metadata: {name: n1-gpus}
  spec:
    driver: gpu.nvidia.com
    nodeName: n1
    pool: {name: n1, generation: 1, resourceSliceCount: 1}
    devices:
    - name: gpu-0
      attributes: &root0 {resource.kubernetes.io/pcieRoot: {string: "pci0000:00"}}
      capacity: {memory: {value: 40Gi}}
- metadata: {name: n2-gpus}
  spec:
    driver: gpu.nvidia.com
    nodeName: n2
    pool: {name: n2, generation: 1, resourceSliceCount: 1}
    devices: &two
    - name: gpu-0
      attributes: *root0
      capacity: {memory: {value: 80Gi}}
    - name: gpu-1
      attributes: &root1 {resource.kubernetes.io/pcieRoot: {string: "pci0000:80"}}
      capacity: {memory: {value: 80Gi}}
- metadata: {name: n3-gpus}
  spec:
    driver: gpu.nvidia.com
    nodeName: n3
    pool: {name: n3, generation: 1, resourceSliceCount: 1}
    devices: *two
- metadata: {name: nics}
  spec:
    driver: dra.net
    perDeviceNodeSelection: true
    pool: {name: nics, generation: 1, resourceSliceCount: 1}
    devices:
    - {name: nic-a, nodeName: n1, attributes: *root0}
    - {name: nic-b, nodeName: n2, attributes: *root0}
    - {name: nic-c, nodeName: n3, attributes: *root1}
    - {name: nic-d, nodeName: n3, attributes: *root0}
---
apiVersion: resource.k8s.io/v1beta2
kind: DeviceTaintRule
metadata: {name: faulty}
spec:
  deviceSelector: {driver: gpu.nvidia.com, pool: n2, device: gpu-0}
  taint: {key: example.com/faulty, effect: NoSchedule}
---
apiVersion: resource.k8s.io/v1
kind: DeviceClassList
items:
- metadata: {name: gpu.nvidia.com}
  spec: {selectors: [{cel: {expression: device.driver == 'gpu.nvidia.com'}}]}
- metadata: {name: nic}
  spec: {selectors: [{cel: {expression: device.driver == 'dra.net'}}]}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: pair}
spec:
  spec:
    devices:
      requests:
      - name: gpu
        exactly:
          deviceClassName: gpu.nvidia.com
          selectors:
          - cel:
              expression: device.capacity['gpu.nvidia.com'].memory.compareTo(quantity('80Gi')) >= 0
      - name: nic
        exactly: {deviceClassName: nic}
      constraints:
      - matchAttribute: resource.kubernetes.io/pcieRoot
---
apiVersion: batch/v1
kind: Job
metadata: {name: train}
spec:
  parallelism: 2
  template:
    spec:
      resourceClaims: [{name: devices, resourceClaimTemplateName: pair}]
      containers:
      - name: main
        resources: {requests: {cpu: 8}, claims: [{name: devices}]}
