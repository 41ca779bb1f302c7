# The permission that moves need on either host; see docs/live-moves.md. Neither host's chart grants it.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: gangfit-moves
rules:
- apiGroups: [""]
  resources: [pods/eviction]
  verbs: [create]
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
