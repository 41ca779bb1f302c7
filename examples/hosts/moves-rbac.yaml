# The permissions that moves need on either host; see docs/live-moves.md.
# On Volcano, the repair of a Job or a JobSet needs them too, but for pods/eviction.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gangfit-moves
rules:
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
# To tell whether a job outlives the eviction of its pods.
- apiGroups: [batch, batch.volcano.sh]
  resources: [jobs]
  verbs: [get]
- apiGroups: [jobset.x-k8s.io]
  resources: [jobsets]
  verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: gangfit-moves
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: gangfit-moves}
subjects:
# Keep the line of your host.
- {kind: ServiceAccount, name: volcano-scheduler, namespace: volcano-system}
- {kind: ServiceAccount, name: scheduler, namespace: kai-scheduler}
