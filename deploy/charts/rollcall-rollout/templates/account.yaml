apiVersion: v1
kind: ServiceAccount
metadata: {name: rollcall-rollout, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rollcall-rollout}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rollcall-rollout}
subjects:
- {kind: ServiceAccount, name: rollcall-rollout, namespace: {{ quote .Release.Namespace }}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: rollcall-rollout-lease, namespace: {{ quote .Release.Namespace }}}
rules:
# RBAC cannot limit a creation by name.
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [rollcall-rollout], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rollcall-rollout-lease, namespace: {{ quote .Release.Namespace }}}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rollcall-rollout-lease}
subjects:
- {kind: ServiceAccount, name: rollcall-rollout, namespace: {{ quote .Release.Namespace }}}
