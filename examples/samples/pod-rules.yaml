# Kubernetes' own rules: a spread, a volume, a running pod's anti-affinity, and what a LimitRange
# and a RuntimeClass add to a pod. The last pod is undecided, as its claim is not in the input.
apiVersion: v1
kind: NodeList
items:
- metadata: {name: a1, labels: {topology.kubernetes.io/zone: a, kubernetes.io/hostname: a1}}
  status: &room {allocatable: {cpu: 8, memory: 32Gi}}
- metadata: {name: b1, labels: {topology.kubernetes.io/zone: b, kubernetes.io/hostname: b1}}
  status: *room
- metadata: {name: b2, labels: {topology.kubernetes.io/zone: b, kubernetes.io/hostname: b2}}
  status: *room
---
apiVersion: v1
kind: LimitRange
metadata: {name: defaults}
spec:
  limits: [{type: Container, defaultRequest: {cpu: 1}}]
---
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata: {name: sandbox}
handler: kata
overhead: {podFixed: {cpu: 250m}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: store}
spec:
  replicas: 4
  selector: {matchLabels: {app: store}}
  template:
    metadata: {labels: {app: store}}
    spec:
      runtimeClassName: sandbox
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: topology.kubernetes.io/zone
        whenUnsatisfiable: DoNotSchedule
        labelSelector: {matchLabels: {app: store}}
      containers: [{name: main}]
---
apiVersion: v1
kind: Pod
metadata: {name: database}
spec:
  nodeName: b1
  affinity:
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {tier: batch}}}
  containers: [{name: main, resources: {requests: {cpu: 2}}}]
status: {phase: Running}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: store}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: store}}}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: disk-1}
spec:
  nodeAffinity:
    required:
      nodeSelectorTerms:
      - matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [b]}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: logs}
spec: {volumeName: disk-1, accessModes: [ReadWriteOnce]}
status: {phase: Bound}
---
apiVersion: v1
kind: Pod
metadata: {name: report, labels: {tier: batch}}
spec:
  volumes: [{name: logs, persistentVolumeClaim: {claimName: logs}}]
  containers: [{name: main}]
---
apiVersion: v1
kind: Pod
metadata: {name: backup}
spec:
  volumes: [{name: archive, persistentVolumeClaim: {claimName: archive}}]
  containers: [{name: main}]
