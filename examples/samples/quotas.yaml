# The nodes have room for every job, but quotas do not. Team vision may borrow four GPUs from team
# speech, which is enough for its first job only. The other jobs meet other kinds of quota.
apiVersion: v1
kind: NodeList
items:
- metadata: {name: n1, labels: &h100 {example.com/gpu: h100}}
  status: &gpus {allocatable: {cpu: 96, nvidia.com/gpu: 8}}
- {metadata: {name: n2, labels: *h100}, status: *gpus}
- {metadata: {name: n3, labels: *h100}, status: *gpus}
- {metadata: {name: n4, labels: *h100}, status: *gpus}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ResourceFlavor
metadata: {name: h100}
spec: {nodeLabels: {example.com/gpu: h100}}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: vision}
spec:
  cohortName: research
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors: [{name: h100, resources: [{name: nvidia.com/gpu, nominalQuota: 8, borrowingLimit: 4}]}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: ClusterQueue
metadata: {name: speech}
spec:
  cohortName: research
  namespaceSelector: {}
  resourceGroups:
  - coveredResources: [nvidia.com/gpu]
    flavors: [{name: h100, resources: [{name: nvidia.com/gpu, nominalQuota: 8}]}]
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: LocalQueue
metadata: {name: jobs, namespace: vision}
spec: {clusterQueue: vision}
---
apiVersion: kueue.x-k8s.io/v1beta2
kind: Workload
metadata: {name: detect, namespace: vision}
spec:
  queueName: jobs
  podSets:
  - name: main
    count: 3
    template:
      spec:
        containers: [{name: main, resources: {limits: {nvidia.com/gpu: 4}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: segment, namespace: vision, labels: {kueue.x-k8s.io/queue-name: jobs}}
spec:
  suspend: true
  template:
    spec:
      containers: [{name: main, resources: {limits: {nvidia.com/gpu: 4}}}]
---
apiVersion: scheduling.volcano.sh/v1beta1
kind: Queue
metadata: {name: batch}
spec: {capability: {nvidia.com/gpu: 2}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: render}
spec:
  template:
    metadata: {annotations: {scheduling.volcano.sh/queue-name: batch}}
    spec:
      schedulerName: volcano
      containers: [{name: main, resources: {limits: {nvidia.com/gpu: 4}}}]
---
apiVersion: scheduling.run.ai/v2
kind: Queue
metadata: {name: interns}
spec:
  resources:
    gpu: {quota: 1, limit: 1}
    cpu: {quota: -1, limit: -1}
    memory: {quota: -1, limit: -1}
---
apiVersion: v1
kind: Pod
metadata: {name: notebook, labels: {kai.scheduler/queue: interns}}
spec:
  schedulerName: kai-scheduler
  containers: [{name: main, resources: {limits: {nvidia.com/gpu: 2}}}]
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: gpus, namespace: lab}
spec: {hard: {requests.nvidia.com/gpu: 2}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: sweep, namespace: lab}
spec:
  parallelism: 4
  template:
    spec:
      containers: [{name: main, resources: {limits: {nvidia.com/gpu: 1}}}]
