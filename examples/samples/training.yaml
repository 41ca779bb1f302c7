# Training jobs of five kinds on six nodes, whose levels come from Google's labels. Each job sees
# what the earlier ones took, which leaves too few whole nodes for the last.
apiVersion: v1
kind: NodeList
items:
- metadata: {name: a1, labels: &a {cloud.google.com/gce-topology-subblock: a}}
  status: &gpus {allocatable: {cpu: 96, memory: 1Ti, nvidia.com/gpu: 8}}
- {metadata: {name: a2, labels: *a}, status: *gpus}
- {metadata: {name: b1, labels: &b {cloud.google.com/gce-topology-subblock: b}}, status: *gpus}
- {metadata: {name: b2, labels: *b}, status: *gpus}
- {metadata: {name: c1, labels: &c {cloud.google.com/gce-topology-subblock: c}}, status: *gpus}
- {metadata: {name: c2, labels: *c}, status: *gpus}
---
apiVersion: jobset.x-k8s.io/v1alpha2
kind: JobSet
metadata:
  name: pretrain
  annotations: {alpha.jobset.sigs.k8s.io/exclusive-topology: cloud.google.com/gce-topology-subblock}
spec:
  replicatedJobs:
  - name: workers
    replicas: 2
    template:
      spec:
        parallelism: 1
        completions: 1
        template:
          spec:
            containers: [{name: main, resources: {limits: {nvidia.com/gpu: 8}}}]
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: ClusterTrainingRuntime
metadata: {name: torch}
spec:
  mlPolicy: {numNodes: 1, torch: {}}
  template:
    spec:
      replicatedJobs:
      - name: node
        template:
          metadata: {labels: {trainer.kubeflow.org/trainjob-ancestor-step: trainer}}
          spec:
            template:
              spec:
                containers: [{name: node}]
---
apiVersion: trainer.kubeflow.org/v1alpha1
kind: TrainJob
metadata: {name: finetune}
spec:
  runtimeRef: {name: torch}
  trainer: {numNodes: 2, resourcesPerNode: {limits: {nvidia.com/gpu: 2}}}
---
apiVersion: kubeflow.org/v1
kind: PyTorchJob
metadata: {name: distill}
spec:
  pytorchReplicaSpecs:
    Master:
      template: &pod
        spec:
          containers: [{name: pytorch, resources: {limits: {nvidia.com/gpu: 2}}}]
    Worker: {replicas: 1, template: *pod}
---
apiVersion: ray.io/v1
kind: RayJob
metadata: {name: tune}
spec:
  rayClusterSpec:
    headGroupSpec:
      template:
        spec:
          containers: [{name: head, resources: {requests: {cpu: 4, memory: 16Gi}}}]
    workerGroupSpecs:
    - groupName: trials
      replicas: 2
      template:
        spec:
          containers: [{name: worker, resources: {limits: {nvidia.com/gpu: 1}}}]
---
apiVersion: kubeflow.org/v2beta1
kind: MPIJob
metadata: {name: allreduce}
spec:
  mpiReplicaSpecs:
    Launcher:
      template:
        spec:
          containers: [{name: launcher, resources: {requests: {cpu: 1}}}]
    Worker:
      replicas: 3
      template:
        spec:
          containers: [{name: worker, resources: {limits: {nvidia.com/gpu: 8}}}]
