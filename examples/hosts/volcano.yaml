# For gangfit-volcano --scheduler-conf: the default of Volcano's Helm chart, and the last two plugins.
# To evict for gangs, put gangpreempt and gangreclaim after allocate. gangfit then chooses the victims.
actions: "enqueue, allocate, backfill"
tiers:
- plugins:
  - name: priority
  - name: gang
    enablePreemptable: false
  - name: conformance
- plugins:
  - name: overcommit
  - name: drf
    enablePreemptable: false
  - name: predicates
  - name: proportion
  - name: nodeorder
  - name: binpack
  # Volcano asks only the first of these two. gangfit hands the second what it cannot settle.
  - name: gangfit
  - name: network-topology-aware
