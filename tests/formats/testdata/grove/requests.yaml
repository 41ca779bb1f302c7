# Defaults, effective requests, and packDomain on a clique that names the topology itself.
apiVersion: grove.io/v1alpha1
kind: ClusterTopologyBinding
metadata: {name: net}
spec:
  levels: [{domain: rack, key: example.com/rack}]
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: usual}
value: 5
globalDefault: true
---
apiVersion: grove.io/v1alpha1
kind: PodCliqueSet
metadata: {name: train, namespace: default}
spec:
  replicas: 1
  template:
    podCliqueScalingGroups:
    - {name: plain, cliqueNames: [sidecars]}
    cliques:
    - name: sidecars
      topologyConstraint: {topologyName: net, packDomain: rack}
      spec:
        replicas: 2
        podSpec:
          overhead: {cpu: 250m}
          initContainers:
          - {name: proxy, restartPolicy: Always, resources: {limits: {cpu: 1, memory: 100}}}
          - {name: fetch, resources: {requests: {cpu: 6, memory: 10}}}
          containers:
          - {name: main, resources: {requests: {cpu: 2}, limits: {cpu: 9, memory: 1Ki}}}
    - name: pod-level
      spec:
        podSpec:
          resources: {requests: {cpu: 4}, limits: {cpu: 8, memory: 2Ki, hugepages-2Mi: 4Mi}}
          containers: [{name: main, resources: {requests: {cpu: 1, memory: 1Ki}}}]
    - name: fractions
      spec:
        podSpec:
          containers:
          - {name: a, resources: {requests: {cpu: 100u, memory: 100m}}}
          - {name: b, resources: {requests: {cpu: 100u, memory: 100m}}}
