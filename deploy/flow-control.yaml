# The priorities that kube-controller-manager has by default. Without them, an overloaded API server
# would queue the lease's renewals behind everything else, and the leader would step down.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: rollcall-leader-election}
spec:
  matchingPrecedence: 100
  priorityLevelConfiguration: {name: leader-election}
  distinguisherMethod: {type: ByUser}
  rules:
  - subjects:
    - {kind: User, user: {name: rollcall}}
    - {kind: ServiceAccount, serviceAccount: {name: rollcall, namespace: kube-system}}
    resourceRules:
    - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, patch], namespaces: [kube-system]}
---
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata: {name: rollcall}
spec:
  matchingPrecedence: 800
  priorityLevelConfiguration: {name: workload-high}
  distinguisherMethod: {type: ByNamespace}
  rules:
  - subjects:
    - {kind: User, user: {name: rollcall}}
    - {kind: ServiceAccount, serviceAccount: {name: rollcall, namespace: kube-system}}
    resourceRules:
    - {apiGroups: ["*"], resources: ["*"], verbs: ["*"], namespaces: ["*"], clusterScope: true}
