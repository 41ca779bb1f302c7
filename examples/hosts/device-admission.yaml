# Lets only the device agent write a Node's inventory, and only the scheduler a pod's device ids.
# Put your own two service accounts in `writer`. It needs Kubernetes 1.30 or later.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: gangfit-device-annotations
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
    # A status update can change annotations too, and a binding copies its own to the pod.
    - apiGroups: [""]
      apiVersions: [v1]
      operations: [CREATE, UPDATE]
      resources: [nodes, nodes/status, pods, pods/status, pods/binding, bindings]
  variables:
  - name: writer
    expression: >-
      request.resource.resource == 'nodes'
      ? 'system:serviceaccount:kube-system:device-inventory-agent'
      : 'system:serviceaccount:volcano-system:volcano-scheduler'
  - name: key
    expression: >-
      request.resource.resource == 'nodes'
      ? 'topology.volcano.sh/device-inventory'
      : 'gangfit.github.io/device-ids'
  - name: before
    expression: "oldObject == null ? '' : oldObject.metadata.?annotations[?variables.key].orValue('')"
  - name: after
    expression: "object.metadata.?annotations[?variables.key].orValue('')"
  validations:
  - expression: variables.before == variables.after || request.userInfo.username == variables.writer
    messageExpression: "'only ' + variables.writer + ' may write the annotation ' + variables.key"
    reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: gangfit-device-annotations
spec:
  policyName: gangfit-device-annotations
  validationActions: [Deny]
