# Constraints at all three tiers. refusals.json breaks this file in one place at a time.
apiVersion: grove.io/v1alpha1
kind: ClusterTopologyBinding
metadata: {name: power}
spec:
  levels: [{domain: hall, key: example.com/hall}]
---
apiVersion: grove.io/v1alpha1
kind: ClusterTopologyBinding
metadata: {name: net}
spec:
  levels:
  - {domain: block, key: example.com/block}
  - {domain: rack, key: example.com/rack}
  - {domain: host, key: kubernetes.io/hostname}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: urgent}
value: 70
---
apiVersion: grove.io/v1alpha1
kind: PodCliqueSet
metadata: {name: llm, namespace: ml}
spec:
  replicas: 2
  template:
    priorityClassName: urgent
    topologyConstraint: {topologyName: net, pack: {required: block, preferred: rack}}
    podCliqueScalingGroups:
    - name: decode
      replicas: 3
      minAvailable: 2
      cliqueNames: [worker, leader]
      topologyConstraint: {pack: {required: rack}}
    cliques:
    - name: router
      spec:
        podSpec: {containers: [{name: route}]}
    - name: leader
      spec:
        podSpec: {containers: [{name: lead, resources: {requests: {cpu: 500m}}}]}
    - name: worker
      topologyConstraint: {pack: {required: host, preferred: host}}
      spec:
        replicas: 4
        minAvailable: 3
        podSpec:
          nodeSelector: {pool: gpu}
          tolerations: [{key: gpu, operator: Exists, effect: NoSchedule}, {key: team, value: ml}]
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms: [{matchExpressions: [{key: model, operator: In, values: [a, b]}]}]
          containers: [{name: work, resources: {limits: {nvidia.com/gpu: 2}}}]
