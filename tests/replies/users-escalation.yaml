# Nobody grants what they lack.
define:
  - &role {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: new}}
  - &binding {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: new}, subjects: [{kind: User, name: ann}]}
  - &secrets {apiGroups: [""], resources: [secrets], verbs: [get]}
steps:
  - create:
      <<: *role
      kind: ClusterRole
      metadata: {name: author}
      rules:
        - {apiGroups: [rbac.authorization.k8s.io], resources: ["*"], verbs: [get, create, update, patch]}
        - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], resourceNames: [view, absent], verbs: [bind]}
        - {apiGroups: [rbac.authorization.k8s.io], resources: [roles], resourceNames: [open], verbs: [escalate]}
        - {apiGroups: [""], resources: [pods, "*/status"], verbs: [get, list]}
        - {apiGroups: [""], resources: [configmaps], resourceNames: [a], verbs: [get]}
        - {nonResourceURLs: [/logs/*], verbs: [get]}
  - create: {<<: *binding, kind: ClusterRoleBinding, metadata: {name: author}, roleRef: {kind: ClusterRole, name: author}, subjects: [{kind: User, name: jane}]}
  - {create: {<<: *role, rules: [*secrets]}, each: [{metadata: {name: secret}}, {metadata: {name: open}}]}
  - create: *role
    as: jane
    pause: 1
    dryRun: true
    each:
      - rules: [{apiGroups: [""], resources: [pods, pods/status], verbs: [get]}]
      - rules: [{apiGroups: [""], resources: [pods], resourceNames: [web], verbs: [get]}]
      - rules: [{apiGroups: [""], resources: [pods], verbs: ["*"]}]
      - rules: [{apiGroups: ["", apps], resources: [pods, secrets], verbs: [watch, get, delete]}]
      - rules: [{apiGroups: [""], resources: [configmaps], verbs: [get]}]
      - rules: [{apiGroups: [""], resources: [configmaps], resourceNames: [a, b], verbs: [get]}]
      - rules: [*secrets, *secrets]
      - {metadata: {name: null, generateName: new-}, rules: [*secrets]}
      - {metadata: {name: open}, rules: [*secrets]}
      - {}
  - create: {<<: *role, kind: ClusterRole}
    as: jane
    dryRun: true
    each:
      - rules: [{nonResourceURLs: [/logs/a, /logs/b/*], verbs: [get]}]
      - rules: [{nonResourceURLs: ["*", /metrics], verbs: [get, post]}]
      - aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: b}}]}
  - {merge: rbac.authorization.k8s.io/roles/secret, as: jane, body: {metadata: {labels: {a: b}}}}
  - {merge: rbac.authorization.k8s.io/roles/secret, as: jane, body: {metadata: {finalizers: [example.com/a]}}}
  - {merge: rbac.authorization.k8s.io/roles/open, as: jane, body: {metadata: {labels: {a: b}}}}
  - {apply: "rbac.authorization.k8s.io/roles/new?fieldManager=jane", as: jane, body: {<<: *role, rules: [*secrets]}}
  - create: *binding
    as: jane
    dryRun: true
    each:
      - roleRef: {kind: Role, name: secret}
      - roleRef: {kind: Role, name: absent}
      - roleRef: {kind: ClusterRole, name: author}
      - roleRef: {kind: ClusterRole, name: view}
      - roleRef: {kind: ClusterRole, name: absent}
      - roleRef: {kind: ClusterRole, name: missing}
      - roleRef: {kind: ClusterRole, name: cluster-admin}
  - {create: {<<: *binding, roleRef: {kind: Other, name: view}}, as: jane, ignore: [/reason]}
  - {create: {<<: *binding, kind: ClusterRoleBinding, roleRef: {kind: ClusterRole, name: cluster-admin}}, as: jane}
  - {create: {<<: *binding, roleRef: {kind: Role, name: absent}, subjects: [{kind: User, name: jane}]}}
  - {create: {<<: *role, rules: [*secrets]}, as: jane, pause: 1}
