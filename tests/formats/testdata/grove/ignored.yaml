# Each kind of rule that is not honoured, beside look-alikes that need no mention.
apiVersion: grove.io/v1alpha1
kind: ClusterTopologyBinding
metadata: {name: unused}
spec:
  levels: [{domain: rack, key: example.com/rack}]
---
apiVersion: grove.io/v1alpha1
kind: PodCliqueSet
metadata:
  name: odd
  annotations: {kai.scheduler/topology: net, kai.scheduler/queue: a, example.com/topology: b}
spec:
  replicas: 1
  template:
    priorityClassName: absent
    resourceSharing: [{name: fabric, scope: PerReplica}]
    podCliqueScalingGroups:
    - name: pair
      cliqueNames: [social]
      annotations: {grove.io/mnnvl-group: one}
      resourceSharing: [{name: fabric, scope: PerReplica}]
    cliques:
    - name: social
      annotations: {gpu-fraction: "0.5", grove.io/mnnvl-group: none}
      spec:
        podSpec:
          containers: [{name: c, ports: [{containerPort: 80}, {containerPort: 81, hostPort: 8081}]}]
          affinity:
            nodeAffinity:
              requiredDuringSchedulingIgnoredDuringExecution:
                nodeSelectorTerms: [{matchFields: [{key: metadata.name, operator: In, values: [n0]}]}]
              preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {}}]
            podAffinity:
              requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]
              preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1}]
            podAntiAffinity:
              requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: zone}]
              preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1}]
    - name: tied
      resourceSharing: [{name: fabric, scope: PerReplica}]
      spec:
        podSpec:
          hostNetwork: true
          nodeName: n0
          runtimeClassName: kata
          schedulingGates: [{name: wait}]
          resourceClaims: [{name: nic}]
          topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone}]
          containers: [{name: c, ports: [{containerPort: 90}]}]
          volumes:
          - {name: scratch, emptyDir: {}}
          - {name: weights, persistentVolumeClaim: {claimName: weights}}
