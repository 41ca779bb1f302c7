format: gangfit/v1
nodes: [{name: n2, allocatable: {cpu: 1}}, {name: n3, allocatable: {cpu: 1}}]
gangs: [{name: train, pods: 2, requests: {cpu: 1}}]
