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
- {apiGroups: [""], resources: [pods/status], verbs: [patch]}
- {apiGroups: ["*"], resources: ["*/scale"], verbs: [get]}
# rollout, which needs the first rule too
- {apiGroups: [apps], resources: [daemonsets, statefulsets], verbs: [patch]}
# Asked for only where the admission plugin OwnerReferencesPermissionEnforcement is on. rollcall
# deletes no claim, but that plugin lets only those who may do so change a claim's owners.
- {apiGroups: [apps], resources: [statefulsets/finalizers], verbs: [update]}
- {apiGroups: [batch], resources: [jobs/finalizers, cronjobs/finalizers], verbs: [update]}
- {apiGroups: [""], resources: [pods/finalizers], verbs: [update]}
- {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [delete]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rollcall-opt-in}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rollcall-opt-in}
subjects:
- {kind: User, name: rollcall}
- {kind: ServiceAccount, name: rollcall, namespace: kube-system}
