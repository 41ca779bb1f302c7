# Each pod claims a GPU and a NIC on one PCIe root. n1 has both, but on different roots, so the pods
# go to n2.
#   gangfit plan aligned.yaml
format: gangfit/v1
nodes:
- name: n1
  devices:
  - {id: gpu0, attributes: {type: gpu, pcieRoot: pci0}}
  - {id: nic0, attributes: {type: nic, pcieRoot: pci1}}
- name: n2
  devices:
  - {id: gpu0, attributes: {type: gpu, pcieRoot: pci0}}
  - {id: gpu1, attributes: {type: gpu, pcieRoot: pci1}}
  - {id: nic0, attributes: {type: nic, pcieRoot: pci1}}
  - {id: nic1, attributes: {type: nic, pcieRoot: pci0}}
gangs:
- name: train
  pods: 2
  claims:
  - requests:
    - {name: gpu, selector: [{key: type, operator: In, values: [gpu]}]}
    - {name: nic, selector: [{key: type, operator: In, values: [nic]}]}
    constraints:
    - {attribute: pcieRoot}
