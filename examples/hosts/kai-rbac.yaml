# The permissions that gangfit-kai needs beyond those of KAI's chart, for a release in the namespace
# kai-scheduler. Moves need moves-rbac.yaml too.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gangfit-kai
rules:
# The choice of victims keeps to disruption budgets.
- apiGroups: [policy]
  resources: [poddisruptionbudgets]
  verbs: [list, watch]
# A repair is made only if the job outlives the eviction of its pods.
- apiGroups: [batch, batch.volcano.sh]
  resources: [jobs]
  verbs: [get]
- apiGroups: [jobset.x-k8s.io]
  resources: [jobsets]
  verbs: [get]
# The plugin clears the allocation of a claim whose pod's bind has failed.
- apiGroups: [resource.k8s.io]
  resources: [resourceclaims/status, resourceclaims/binding]
  verbs: [update]
# The plugin writes the placementScore of Grove's gangs.
- apiGroups: [scheduler.grove.io]
  resources: [podgangs/status]
  verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gangfit-kai
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gangfit-kai}
subjects:
- {kind: ServiceAccount, name: scheduler, namespace: kai-scheduler}
---
# Holds are saved in one ConfigMap. Kubernetes cannot limit create to a name.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: gangfit-kai
  namespace: kai-scheduler
rules:
- apiGroups: [""]
  resources: [configmaps]
  verbs: [create]
- apiGroups: [""]
  resources: [configmaps]
  # The shard of a node pool needs gangfit-kai-scheduler-<node pool> here too.
  resourceNames: [gangfit-kai-scheduler]
  verbs: [get, update]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: gangfit-kai
  namespace: kai-scheduler
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: gangfit-kai}
subjects:
- {kind: ServiceAccount, name: scheduler, namespace: kai-scheduler}
