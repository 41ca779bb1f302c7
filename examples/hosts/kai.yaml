# For gangfit-kai --scheduler-conf: KAI's default, with gangfit in place of topology.
actions: "allocate, consolidation, reclaim, preempt, stalegangeviction"
tiers:
- plugins:
  - name: predicates
  - name: proportion
  - name: priority
  - name: elastic
  - name: kubeflow
  - name: ray
  - name: nodeavailability
  - name: gpusharingorder
  - name: gpupack
  - name: resourcetype
  - name: subgrouporder
  - name: taskorder
  - name: nominatednode
  - name: dynamicresources
  - name: nodeplacement
    arguments:
      cpu: binpack
      gpu: binpack
  - name: minruntime
  # With topology listed as well, gangfit only reports what it would do.
  - name: gangfit
  - name: snapshot
  # These two choose the victims where gangfit proposes none, or KAI refuses them.
  - name: sg-nodelocalgreedy
  - name: sg-multinodegang
  # KAI needs this one to open last.
  - name: backgroundpods
