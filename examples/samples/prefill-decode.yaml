# Disaggregated serving as a Grove PodCliqueSet. The whole service stays in one block, and each
# prefill or decode instance, a leader with its workers, in one rack. One prefill instance is
# enough to start; the second is placed if there is room.
#   gangfit plan cluster.yaml prefill-decode.yaml
apiVersion: grove.io/v1alpha1
kind: PodCliqueSet
metadata:
  name: llm
spec:
  replicas: 1
  template:
    topologyConstraint:
      topologyName: network
      pack: {required: block}
    podCliqueScalingGroups:
    - name: prefill
      replicas: 2
      minAvailable: 1
      cliqueNames: [prefill-leader, prefill-worker]
      topologyConstraint:
        pack: {required: rack, preferred: host}
    - name: decode
      cliqueNames: [decode-leader, decode-worker]
      topologyConstraint:
        pack: {required: rack}
    cliques:
    - name: router
      spec:
        roleName: router
        replicas: 2
        podSpec:
          tolerations: [{key: nvidia.com/gpu, operator: Exists}]
          containers:
          - name: main
            image: example.com/router
            resources:
              requests: {cpu: 4, memory: 8Gi}
    - name: prefill-leader
      spec:
        roleName: prefill-leader
        replicas: 1
        podSpec:
          tolerations: [{key: nvidia.com/gpu, operator: Exists}]
          containers:
          - name: main
            image: example.com/engine
            resources:
              requests: {cpu: 16, memory: 200Gi}
              limits: {nvidia.com/gpu: 4}
    - name: prefill-worker
      spec:
        roleName: prefill-worker
        replicas: 1
        podSpec:
          tolerations: [{key: nvidia.com/gpu, operator: Exists}]
          containers:
          - name: main
            image: example.com/engine
            resources:
              requests: {cpu: 16, memory: 200Gi}
              limits: {nvidia.com/gpu: 4}
    - name: decode-leader
      spec:
        roleName: decode-leader
        replicas: 1
        podSpec:
          tolerations: [{key: nvidia.com/gpu, operator: Exists}]
          containers:
          - name: main
            image: example.com/engine
            resources:
              requests: {cpu: 32, memory: 400Gi}
              limits: {nvidia.com/gpu: 8}
    - name: decode-worker
      spec:
        roleName: decode-worker
        replicas: 2
        podSpec:
          tolerations: [{key: nvidia.com/gpu, operator: Exists}]
          containers:
          - name: main
            image: example.com/engine
            resources:
              requests: {cpu: 32, memory: 400Gi}
              limits: {nvidia.com/gpu: 8}
