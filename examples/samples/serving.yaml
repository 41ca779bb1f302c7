# Inference on two NVLink domains. Each replica of the LeaderWorkerSet has a domain to itself, as
# far as other replicas go, so the third has none.
apiVersion: v1
kind: NodeList
items:
- metadata: {name: a1, labels: &a {nvidia.com/gpu.clique: a}}
  status: &gpus {allocatable: {cpu: 128, memory: 900Gi, nvidia.com/gpu: 4}}
- {metadata: {name: a2, labels: *a}, status: *gpus}
- {metadata: {name: a3, labels: *a}, status: *gpus}
- {metadata: {name: a4, labels: *a}, status: *gpus}
- {metadata: {name: b1, labels: &b {nvidia.com/gpu.clique: b}}, status: *gpus}
- {metadata: {name: b2, labels: *b}, status: *gpus}
- {metadata: {name: b3, labels: *b}, status: *gpus}
---
apiVersion: leaderworkerset.x-k8s.io/v1
kind: LeaderWorkerSet
metadata:
  name: chat
  annotations: {leaderworkerset.sigs.k8s.io/exclusive-topology: nvidia.com/gpu.clique}
spec:
  replicas: 3
  leaderWorkerTemplate:
    size: 2
    workerTemplate:
      spec:
        containers: [{name: engine, resources: {limits: {nvidia.com/gpu: 4}}}]
---
apiVersion: nvidia.com/v1beta1
kind: DynamoGraphDeployment
metadata: {name: code}
spec:
  components:
  - name: frontend
    replicas: 1
    podTemplate:
      spec:
        containers: [{name: main, resources: {requests: {cpu: 4}}}]
  - name: decode
    replicas: 1
    multinode: {nodeCount: 2}
    podTemplate:
      spec:
        containers: [{name: main, resources: {limits: {nvidia.com/gpu: 4}}}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: embed}
spec:
  replicas: 2
  selector: {matchLabels: {app: embed}}
  template:
    metadata: {labels: {app: embed}}
    spec:
      containers: [{name: engine, resources: {limits: {nvidia.com/gpu: 1}}}]
