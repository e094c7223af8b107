# What the controllers that are turned on by name need, beyond rbac.yaml. Keep the rules of those that you run.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rollcall-opt-in}
rules:
# statefulset; disruption needs only to list and watch them
- {apiGroups: [apps], resources: [statefulsets], verbs: [get, list, watch]}
- {apiGroups: [apps], resources: [statefulsets/status], verbs: [patch]}
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [get, list, watch, create, patch]}
# job, ttl-after-finished and cronjob
- {apiGroups: [batch], resources: [jobs], verbs: [get, list, watch, create, delete]}
- {apiGroups: [batch], resources: [cronjobs], verbs: [get, list, watch]}
- {apiGroups: [batch], resources: [jobs/status, cronjobs/status], verbs: [patch]}
# disruption
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list, watch]}
- {apiGroups: [policy], resources: [poddisruptionbudgets/status], verbs: [patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rollcall-opt-in}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rollcall-opt-in}
subjects:
- {kind: User, name: rollcall}
- {kind: ServiceAccount, name: rollcall, namespace: kube-system}
