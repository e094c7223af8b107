# All that `rollcall run` needs for its four default controllers and its lease.
# Its kubeconfig may be for the user "rollcall", or hold a token of this service account.
apiVersion: v1
kind: ServiceAccount
metadata: {name: rollcall, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rollcall}
rules:
- {apiGroups: [apps], resources: [deployments], verbs: [get, list, watch, patch]}
- {apiGroups: [apps], resources: [daemonsets], verbs: [get, list, watch]}
- {apiGroups: [apps], resources: [replicasets, controllerrevisions], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [apps], resources: [deployments/status, daemonsets/status, replicasets/status], verbs: [patch]}
- {apiGroups: [""], resources: [pods], verbs: [get, list, watch, create, patch, delete]}
- {apiGroups: [""], resources: [replicationcontrollers], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [replicationcontrollers/status], verbs: [patch]}
- {apiGroups: [""], resources: [nodes, resourcequotas], verbs: [list, watch]}
- {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [get, list, watch]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
# Asked for only where the admission plugin OwnerReferencesPermissionEnforcement is on.
- {apiGroups: [apps], resources: [deployments/finalizers, daemonsets/finalizers, replicasets/finalizers], verbs: [update]}
- {apiGroups: [""], resources: [replicationcontrollers/finalizers], verbs: [update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: rollcall}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: rollcall}
subjects:
- {kind: User, name: rollcall}
- {kind: ServiceAccount, name: rollcall, namespace: kube-system}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: rollcall-lease, namespace: kube-system}
rules:
# RBAC cannot limit a creation by name.
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [rollcall], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: rollcall-lease, namespace: kube-system}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: rollcall-lease}
subjects:
- {kind: User, name: rollcall}
- {kind: ServiceAccount, name: rollcall, namespace: kube-system}
