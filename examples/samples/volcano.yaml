# Three racks of Volcano HyperNodes, and a Job that needs four whole nodes in one of them.
apiVersion: v1
kind: NodeList
items:
- metadata: {name: a1}
  status: &gpus {allocatable: {cpu: 64, nvidia.com/gpu: "8"}}
- {metadata: {name: a2}, status: *gpus}
- {metadata: {name: a3}, status: *gpus}
- {metadata: {name: a4}, status: *gpus, spec: {unschedulable: true}}
- {metadata: {name: b1, labels: {rack: "2"}}, status: *gpus}
- {metadata: {name: b2, labels: {rack: "2"}}, status: *gpus}
- {metadata: {name: b3, labels: {rack: "2"}}, status: *gpus}
- {metadata: {name: b4, labels: {rack: "2"}}, status: *gpus}
- {metadata: {name: c1}, status: *gpus}
---
apiVersion: topology.volcano.sh/v1alpha1
kind: HyperNodeList
items:
- metadata: {name: rack-a}
  spec:
    tier: 1
    tierName: rack
    members: [{type: Node, selector: {regexMatch: {pattern: "^a[0-9]+$"}}}]
- metadata: {name: rack-b}
  spec:
    tier: 1
    members: [{type: Node, selector: {labelMatch: {matchLabels: {rack: "2"}}}}]
- metadata: {name: rack-c}
  spec:
    tier: 1
    members: [{type: Node, selector: {exactMatch: {name: c1}}}]
- metadata: {name: spine}
  spec:
    tier: 2
    tierName: block
    members:
    - {type: HyperNode, selector: {exactMatch: {name: rack-a}}}
    - {type: HyperNode, selector: {exactMatch: {name: rack-b}}}
    - {type: HyperNode, selector: {exactMatch: {name: rack-c}}}
---
apiVersion: v1
kind: PodList
items:
- metadata: {name: notebook-0, namespace: lab}
  spec:
    nodeName: b1
    containers: &one [{name: main, resources: {limits: {nvidia.com/gpu: "1"}}}]
- {metadata: {name: notebook-1, namespace: lab}, spec: {nodeName: b2, containers: *one}}
---
apiVersion: batch.volcano.sh/v1alpha1
kind: Job
metadata: {name: finetune, namespace: ml}
spec:
  networkTopology: {mode: hard, highestTierAllowed: 1}
  tasks:
  - name: worker
    replicas: 4
    template:
      spec:
        containers: [{name: main, resources: {limits: {cpu: 32, nvidia.com/gpu: "8"}}}]
