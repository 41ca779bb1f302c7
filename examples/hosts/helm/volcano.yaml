# Values for Volcano's Helm chart that run gangfit-volcano in shadow mode. See docs/deploying.md.
basic:
  # The chart takes all of its images from this one registry.
  image_registry: registry.example.com
  scheduler_image_name: gangfit-volcano
  scheduler_image_tag_version: 1.1.0
custom:
  # Without this, the old scheduler and the new one both place pods during an upgrade.
  leader_elect_enable: true
  # This is ../volcano.yaml, with arguments.
  scheduler_config_override: |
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
      - name: gangfit
        arguments:
          shadow: "true"
      - name: network-topology-aware
