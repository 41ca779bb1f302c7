# A small GPU cluster, trimmed from what
#   kubectl get nodes,pods,clustertopologybindings -A -o yaml
# prints. Two blocks have two racks each, and a rack has three nodes of 8 GPUs.
#
#            rack r1                 rack r2
#   block a  busy, free, free        half busy, cordoned, free
#   block b  free, free, free        half busy, free, free
apiVersion: v1
items:
- apiVersion: grove.io/v1alpha1
  kind: ClusterTopologyBinding
  metadata:
    name: network
  spec:
    levels:
    - {domain: block, key: example.com/block}
    - {domain: rack, key: example.com/rack}
    - {domain: host, key: kubernetes.io/hostname}
- apiVersion: v1
  kind: Node
  metadata:
    name: gpu-a1-1
    labels: {example.com/block: a, example.com/rack: r1, kubernetes.io/hostname: gpu-a1-1}
  spec:
    taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
  status:
    allocatable: {cpu: 95500m, memory: 1000Gi, nvidia.com/gpu: "8", pods: "110"}
    conditions: [{type: Ready, status: "True"}]
- apiVersion: v1
  kind: Node
  metadata:
    name: gpu-a1-2
    labels: {example.com/block: a, example.com/rack: r1, kubernetes.io/hostname: gpu-a1-2}
  spec:
    taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
  status:
    allocatable: {cpu: 95500m, memory: 1000Gi, nvidia.com/gpu: "8", pods: "110"}
    conditions: [{type: Ready, status: "True"}]
- apiVersion: v1
  kind: Node
  metadata:
    name: gpu-a1-3
    labels: {example.com/block: a, example.com/rack: r1, kubernetes.io/hostname: gpu-a1-3}
  spec:
    taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
  status:
    allocatable: {cpu: 95500m, memory: 1000Gi, nvidia.com/gpu: "8", pods: "110"}
    conditions: [{type: Ready, status: "True"}]
- apiVersion: v1
  kind: Node
  metadata:
    name: gpu-a2-1
    labels: {example.com/block: a, example.com/rack: r2, kubernetes.io/hostname: gpu-a2-1}
  spec:
    taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
  status:
    allocatable: {cpu: 95500m, memory: 1000Gi, nvidia.com/gpu: "8", pods: "110"}
    conditions: [{type: Ready, status: "True"}]
- apiVersion: v1
  kind: Node
  metadata:
    name: gpu-a2-2
    labels: {example.com/block: a, example.com/rack: r2, kubernetes.io/hostname: gpu-a2-2}
  spec:
    taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
    unschedulable: true
  status:
    allocatable: {cpu: 95500m, memory: 1000Gi, nvidia.com/gpu: "8", pods: "110"}
    conditions: [{type: Ready, status: "True"}]
- apiVersion: v1
  kind: Node
  metadata:
    name: gpu-a2-3
    labels: {example.com/block: a, example.com/rack: r2, kubernetes.io/hostname: gpu-a2-3}
  spec:
    taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
  status:
    allocatable: {cpu: 95500m, memory: 1000Gi, nvidia.com/gpu: "8", pods: "110"}
    conditions: [{type: Ready, status: "True"}]
- apiVersion: v1
  kind: Node
  metadata:
    name: gpu-b1-1
    labels: {example.com/block: b, example.com/rack: r1, kubernetes.io/hostname: gpu-b1-1}
  spec:
    taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
  status:
    allocatable: {cpu: 95500m, memory: 1000Gi, nvidia.com/gpu: "8", pods: "110"}
    conditions: [{type: Ready, status: "True"}]
- apiVersion: v1
  kind: Node
  metadata:
    name: gpu-b1-2
    labels: {example.com/block: b, example.com/rack: r1, kubernetes.io/hostname: gpu-b1-2}
  spec:
    taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
  status:
    allocatable: {cpu: 95500m, memory: 1000Gi, nvidia.com/gpu: "8", pods: "110"}
    conditions: [{type: Ready, status: "True"}]
- apiVersion: v1
  kind: Node
  metadata:
    name: gpu-b1-3
    labels: {example.com/block: b, example.com/rack: r1, kubernetes.io/hostname: gpu-b1-3}
  spec:
    taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
  status:
    allocatable: {cpu: 95500m, memory: 1000Gi, nvidia.com/gpu: "8", pods: "110"}
    conditions: [{type: Ready, status: "True"}]
- apiVersion: v1
  kind: Node
  metadata:
    name: gpu-b2-1
    labels: {example.com/block: b, example.com/rack: r2, kubernetes.io/hostname: gpu-b2-1}
  spec:
    taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
  status:
    allocatable: {cpu: 95500m, memory: 1000Gi, nvidia.com/gpu: "8", pods: "110"}
    conditions: [{type: Ready, status: "True"}]
- apiVersion: v1
  kind: Node
  metadata:
    name: gpu-b2-2
    labels: {example.com/block: b, example.com/rack: r2, kubernetes.io/hostname: gpu-b2-2}
  spec:
    taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
  status:
    allocatable: {cpu: 95500m, memory: 1000Gi, nvidia.com/gpu: "8", pods: "110"}
    conditions: [{type: Ready, status: "True"}]
- apiVersion: v1
  kind: Node
  metadata:
    name: gpu-b2-3
    labels: {example.com/block: b, example.com/rack: r2, kubernetes.io/hostname: gpu-b2-3}
  spec:
    taints: [{key: nvidia.com/gpu, value: present, effect: NoSchedule}]
  status:
    allocatable: {cpu: 95500m, memory: 1000Gi, nvidia.com/gpu: "8", pods: "110"}
    conditions: [{type: Ready, status: "True"}]
- apiVersion: v1
  kind: Pod
  metadata: {name: finetune-0, namespace: research}
  spec:
    nodeName: gpu-a1-1
    containers:
    - name: main
      image: example.com/finetune
      resources:
        requests: {cpu: "64", memory: 800Gi}
        limits: {nvidia.com/gpu: "8"}
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata: {name: notebook, namespace: research}
  spec:
    nodeName: gpu-a2-1
    containers:
    - name: main
      image: example.com/notebook
      resources:
        requests: {cpu: "16", memory: 128Gi}
        limits: {nvidia.com/gpu: "4"}
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata: {name: embedder, namespace: search}
  spec:
    nodeName: gpu-b2-1
    containers:
    - name: main
      image: example.com/embedder
      resources:
        requests: {cpu: "16", memory: 128Gi}
        limits: {nvidia.com/gpu: "4"}
  status:
    phase: Running
- apiVersion: v1
  kind: Pod
  metadata: {name: evaluate, namespace: research}
  spec:
    nodeName: gpu-b1-1
    containers:
    - name: main
      image: example.com/evaluate
      resources:
        requests: {cpu: "64", memory: 800Gi}
        limits: {nvidia.com/gpu: "8"}
  status:
    phase: Succeeded
kind: List
