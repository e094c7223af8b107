# Who may do what, and the words of a refusal.
define:
  - &role {apiVersion: rbac.authorization.k8s.io/v1, kind: Role}
  - &binding {apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding}
  - &lease {apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: absent}}
steps:
  - create:
      <<: *role
      metadata: {name: reader}
      rules:
        - {apiGroups: [""], resources: [pods, pods/status, namespaces], verbs: [get, list]}
        - {apiGroups: [""], resources: [configmaps], resourceNames: [a], verbs: [get, list, create, delete]}
        - {apiGroups: [apps], resources: ["*/scale"], verbs: ["*"]}
        - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [update, patch]}
        - {apiGroups: [""], resources: [secrets], verbs: [update]}
  - create:
      <<: *binding
      metadata: {name: readers}
      roleRef: {kind: Role, name: reader}
      subjects: [{kind: User, name: jane}, {kind: Group, name: readers}, {kind: ServiceAccount, name: default}]
  - create:
      <<: *binding
      metadata: {name: dangling}
      roleRef: {kind: ClusterRole, name: absent}
      subjects: [{kind: User, name: joe}]
  - {get: pods, as: jane, pause: 1, compare: errors}
  - {get: pods/web, as: jane}
  - {get: pods/web/status, as: jane}
  - {get: pods/web/log, as: jane}
  - {get: "pods?watch=true", as: jane}
  - {delete: pods, as: jane}
  - {delete: pods/web, as: jane}
  - {get: /api/v1/pods, as: jane}
  - {get: /api/v1/namespaces/default/pods, as: jane}
  - {get: /api/v1/namespaces/lab, as: jane, compare: errors}
  - {get: /api/v1/namespaces/default, as: jane}
  - {get: /api/v1/namespaces, as: jane}
  - {get: /api/v1/nodes/one, as: jane}
  - {get: configmaps/a, as: jane}
  - {get: configmaps/b, as: jane}
  - {get: configmaps, as: jane}
  - {get: "configmaps?fieldSelector=metadata.name%3Da", as: jane, compare: errors}
  - {get: "configmaps?fieldSelector=metadata.name%3Db", as: jane}
  - {create: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}, as: jane}
  - {get: apps/deployments/web/scale, as: jane}
  - {get: apps/deployments/web, as: jane}
  - {put: coordination.k8s.io/leases/absent, body: *lease, as: jane}
  - {apply: "coordination.k8s.io/leases/absent?fieldManager=jane", body: *lease, as: jane}
  - {put: secrets/absent, body: {metadata: {name: absent}}, as: jane}
  - {get: example.com/widgets, as: jane}
  - {get: /api/v1/watch/namespaces/lab/pods, as: jane}
  - {get: /api, as: jane, compare: code}
  - {get: /healthz, as: jane}
  - {get: /metrics, as: jane}
  - {get: /absent, as: jane}
  - {get: /api, as: "system:anonymous"}
  - {get: /livez/ping}
  - {get: pods, as: joe}
  - {get: pods, as: "<script>"}
  - {get: pods, as: ann, groups: [readers], compare: errors}
  - {get: pods, as: "system:serviceaccount:lab:default", compare: errors}
  - {get: pods, as: "system:serviceaccount:default:default"}
  - {get: secrets, as: ann, groups: ["system:masters"], compare: errors}
  - {get: pods, groups: [readers], compare: code}

  - {post: &whoami /apis/authentication.k8s.io/v1/selfsubjectreviews, body: {}, as: jane}
  - {post: *whoami, body: {}, as: "system:serviceaccount:lab:default"}
  - {post: *whoami, body: {}, as: "system:serviceaccount:lab:default", groups: [one]}
  - {post: *whoami, body: {}, as: jane, groups: [one, two], headers: {Impersonate-Uid: "7", Impersonate-Extra-a%2Fb: c}}
  - post: /apis/authorization.k8s.io/v1/selfsubjectaccessreviews
    as: jane
    each:
      - {spec: {resourceAttributes: {namespace: lab, verb: get, resource: pods}}}
      - {spec: {resourceAttributes: {namespace: lab, verb: "*", resource: pods}}}
      - {spec: {nonResourceAttributes: {verb: get, path: /livez}}}
      - {spec: {}}
  - post: /apis/authorization.k8s.io/v1/selfsubjectaccessreviews
    body: {metadata: {name: a}, spec: {resourceAttributes: {verb: get}}}
    compare: code
  - post: /apis/authorization.k8s.io/v1/subjectaccessreviews
    each:
      - {spec: {user: "system:serviceaccount:lab:default", resourceAttributes: &pods {namespace: lab, verb: list, resource: pods}}}
      - {spec: {groups: [readers], resourceAttributes: *pods}}
      - {spec: {groups: ["system:masters"], resourceAttributes: *pods}}
      - {spec: {user: joe, resourceAttributes: *pods}}
      - {spec: {user: "system:kube-scheduler", resourceAttributes: *pods}}
      - {spec: {user: jane, resourceAttributes: {}}}
      - {spec: {resourceAttributes: *pods}}
      - {spec: {user: jane, resourceAttributes: *pods, nonResourceAttributes: {path: /}}}
      - {spec: {user: jane, resourceAttributes: {labelSelector: {}}}}
      - {spec: {user: jane, resourceAttributes: {fieldSelector: {requirements: [{key: a, operator: In}]}}}}
  - {post: /apis/authorization.k8s.io/v1/subjectaccessreviews, body: {}, as: jane}
  - post: authorization.k8s.io/localsubjectaccessreviews
    each:
      - {spec: {user: jane, resourceAttributes: *pods}}
      - {spec: {user: jane, resourceAttributes: {verb: get, resource: pods}}}
      - {spec: {user: jane, nonResourceAttributes: {verb: get, path: /}}}
  - post: /apis/authorization.k8s.io/v1/namespaces/absent/localsubjectaccessreviews
    body: {spec: {user: jane, resourceAttributes: {namespace: absent}}}
  - {post: &rules /apis/authorization.k8s.io/v1/selfsubjectrulesreviews, body: {spec: {}}, as: jane}
  # The real server lists a cluster's bindings in no order, so these users have only one.
  - {post: *rules, body: {spec: {namespace: lab}}, as: "system:anonymous", groups: [readers]}
  - create:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata: {name: outsiders}
      roleRef: {kind: ClusterRole, name: "system:basic-user"}
      subjects: [{kind: Group, name: outsiders}]
  - {post: *rules, body: {spec: {namespace: lab}}, as: joe, groups: [readers, outsiders, "system:unauthenticated"], pause: 1, ignore: [/body/status/nonResourceRules]}

  - {get: /apis/rbac.authorization.k8s.io/v1/clusterroles/admin}
  - {get: "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings/system:discovery"}
  - {get: /apis/apiregistration.k8s.io/v1/apiservices/v1.}
  - {get: /apis/networking.k8s.io/v1/servicecidrs/kubernetes}
