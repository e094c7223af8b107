# All that the controller `rollout` needs beside kube-controller-manager.
# The names are fixed, so that a second installation fails: two guards would fight.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rollcall-rollout}
rules:
- {apiGroups: [apps], resources: [deployments, daemonsets, statefulsets, controllerrevisions], verbs: [get, list, watch, patch]}
- {apiGroups: [apps], resources: [deployments/status], verbs: [patch]}
- {apiGroups: [apps], resources: [replicasets], verbs: [get, list, watch, create, patch]}
- {apiGroups: [""], resources: [pods], verbs: [get, list, watch, delete]}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
# Asked for only where the admission plugin OwnerReferencesPermissionEnforcement is on.
- {apiGroups: [apps], resources: [deployments/finalizers], verbs: [update]}
- {apiGroups: [apps], resources: [replicasets], verbs: [delete]}
