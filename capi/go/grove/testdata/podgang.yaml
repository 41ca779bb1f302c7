# One block for the gang, a rack for each copy of decode, a host for each copy's workers.
apiVersion: scheduler.grove.io/v1alpha1
kind: PodGang
metadata:
  name: llm-0
  namespace: ml
  annotations: {grove.io/topology-name: net}
spec:
  priorityClassName: urgent
  topologyConstraint: {packConstraint: {required: example.com/block}}
  topologyConstraintGroupConfigs:
  - name: decode-0
    podGroupNames: [leader-0, worker-0]
    topologyConstraint: {packConstraint: {required: example.com/rack}}
  - name: decode-1
    podGroupNames: [leader-1, worker-1]
    topologyConstraint: {packConstraint: {required: example.com/rack}}
  podgroups:
  - name: router
    minReplicas: 1
    podReferences: [{namespace: ml, name: router-a}]
  - name: leader-0
    minReplicas: 1
    podReferences: [{namespace: ml, name: leader-0-a}]
  - name: worker-0
    minReplicas: 2
    podReferences: [{namespace: ml, name: worker-0-a}, {namespace: ml, name: worker-0-b}]
    topologyConstraint: {packConstraint: {required: kubernetes.io/hostname}}
  - name: leader-1
    minReplicas: 1
    podReferences: [{namespace: ml, name: leader-1-a}]
  - name: worker-1
    minReplicas: 2
    podReferences: [{namespace: ml, name: worker-1-a}, {namespace: ml, name: worker-1-b}]
    topologyConstraint: {packConstraint: {required: kubernetes.io/hostname}}
status: {phase: Pending}
