# All that `rollcall plan` and `rollcall explain` read. Bind it with a ClusterRoleBinding:
#   kubectl create clusterrolebinding ci-plan --clusterrole rollcall-plan --serviceaccount ci:deployer
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rollcall-plan}
rules:
- apiGroups: [""]
  resources: [events, limitranges, namespaces, nodes, persistentvolumeclaims, persistentvolumes, pods, replicationcontrollers, resourcequotas, services]
  verbs: [get, list]
- {apiGroups: [apps], resources: [controllerrevisions, daemonsets, deployments, replicasets, statefulsets], verbs: [get, list]}
- {apiGroups: [batch], resources: [cronjobs, jobs], verbs: [get, list]}
- {apiGroups: [autoscaling], resources: [horizontalpodautoscalers], verbs: [get, list]}
- {apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list]}
- {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [get, list]}
- {apiGroups: [node.k8s.io], resources: [runtimeclasses], verbs: [get, list]}
- {apiGroups: [storage.k8s.io], resources: [csidrivers, storageclasses], verbs: [get, list]}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingadmissionpolicies, validatingadmissionpolicybindings, validatingwebhookconfigurations]
  verbs: [get, list]
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [rollcall], verbs: [get]}
# What templates refer to. A policy may also select ConfigMaps as its parameters.
- {apiGroups: [""], resources: [configmaps], verbs: [get, list]}
- {apiGroups: [""], resources: [serviceaccounts], verbs: [get]}
- {apiGroups: [resource.k8s.io], resources: [resourceclaims, resourceclaimtemplates], verbs: [get]}
# To check the other objects of a release against their present state.
- {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get]}
- {apiGroups: [networking.k8s.io], resources: [ingressclasses, ingresses, networkpolicies], verbs: [get]}
- {apiGroups: [rbac.authorization.k8s.io], resources: [clusterrolebindings, clusterroles, rolebindings, roles], verbs: [get]}
---
# Optional. `plan` only asks whether a Secret exists, but Kubernetes has no narrower right than to read it.
# So bind this one with a RoleBinding, in the namespaces to which the pipeline deploys anyway.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: rollcall-plan-secrets}
rules:
- {apiGroups: [""], resources: [secrets], verbs: [get]}
