# Pod groups of Kubernetes, scheduler-plugins and Koordinator. The composite group needs both of its
# groups in one rack. The group "etl" waits for a pod that does not exist yet.
apiVersion: v1
kind: NodeList
items:
- metadata: {name: a1, labels: {example.com/rack: a}}
  status: &gpus {allocatable: {cpu: 64, nvidia.com/gpu: 8}}
- {metadata: {name: b1, labels: {example.com/rack: b}}, status: *gpus}
- {metadata: {name: b2, labels: {example.com/rack: b}}, status: *gpus}
---
apiVersion: scheduling.k8s.io/v1alpha3
kind: CompositePodGroup
metadata: {name: serve}
spec:
  schedulingPolicy: {gang: {minGroupCount: 2}}
  schedulingConstraints: {topology: [{key: example.com/rack}]}
---
apiVersion: scheduling.k8s.io/v1beta1
kind: PodGroupList
items:
- metadata: {name: prefill}
  spec: &child {parentCompositePodGroupName: serve, schedulingPolicy: {gang: {minCount: 1}}}
- {metadata: {name: decode}, spec: *child}
---
apiVersion: scheduling.x-k8s.io/v1alpha1
kind: PodGroup
metadata: {name: etl}
spec: {minMember: 2}
---
apiVersion: v1
kind: PodList
items:
- metadata: {name: prefill-0}
  spec:
    schedulingGroup: {podGroupName: prefill}
    containers: &whole [{name: main, resources: {limits: {nvidia.com/gpu: 8}}}]
- metadata: {name: decode-0}
  spec: {schedulingGroup: {podGroupName: decode}, containers: *whole}
- metadata: {name: etl-0, labels: {scheduling.x-k8s.io/pod-group: etl}}
  spec: &half
    containers: [{name: main, resources: {limits: {nvidia.com/gpu: 4}}}]
- metadata:
    name: rank-0
    annotations: &gang
      gang.scheduling.koordinator.sh/name: rank
      gang.scheduling.koordinator.sh/min-available: "2"
  spec: *half
- {metadata: {name: rank-1, annotations: *gang}, spec: *half}
