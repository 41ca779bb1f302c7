# A new kind of device is a table. This made-up card has six slots, cut in thirds or halves.
format: gangfit/v1
partitionTables:
  acme-x6:
    third: {size: 2, starts: [0, 2, 4]}
    half: {size: 3, starts: [0, 3]}
nodes:
- name: a
  allocatable: {cpu: 32, acme.example/card: 2, nvidia.com/gpu: 1}
  devices:
  - {id: card0, resource: acme.example/card, partitions: acme-x6}
  - {id: card1, resource: acme.example/card, partitions: acme-x6}
  - {id: gpu0, resource: nvidia.com/gpu, model: L4, memory: 24Gi}
running:
- {name: notebook, node: a, share: {resource: acme.example/card, profile: third}, devices: [{id: card0, start: 2}]}
gangs:
- name: speech
  groups:
  - {name: decoder, pods: 2, share: {resource: acme.example/card, profile: half}}
  - {name: encoder, pods: 2, share: {resource: acme.example/card, profile: third}}
  - {name: filter, pods: 3, share: {resource: nvidia.com/gpu, memory: 8Gi, cores: 30}}
