define:
  - &policy
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicy
    metadata: {name: p}
    spec:
      matchConstraints: {resourceRules: [&maps {apiGroups: [""], apiVersions: [v1], operations: ["*"], resources: [configmaps]}]}
  - &binding
    apiVersion: admissionregistration.k8s.io/v1
    kind: ValidatingAdmissionPolicyBinding
    metadata: {name: b}
    spec: {policyName: p, validationActions: [Deny]}
  - &map {apiVersion: v1, kind: ConfigMap, metadata: {name: m}, data: {case: none}}
  - &p /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies/p
  - &b /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/b
steps:
  - {create: *map, compare: code, with: {metadata: {name: stored, labels: {kept: "yes"}}}}
  - create: *policy
    compare: code
    with:
      spec:
        matchConditions:
          - {name: skip, expression: "object == null || object.data.case != 'skipped'"}
          - {name: broken, expression: "object == null || object.data.case != 'condition' || object.data.absent == ''"}
        variables:
          - {name: case, expression: "object == null ? 'deleted' : object.data.case"}
          - {name: broken, expression: "object.data.absent"}
        validations:
          - {expression: " variables.case != 'bare' "}
          - {expression: "variables.case != 'message'", message: "not that", reason: Forbidden}
          - {expression: "variables.case != 'large'", reason: RequestEntityTooLarge}
          - {expression: "variables.case != 'computed'", messageExpression: "' ' + request.name + ' in ' + namespaceObject.metadata.name + ' by ' + request.operation"}
          - {expression: "variables.case != 'fallback'", message: static, messageExpression: "'' + object.data.absent"}
          - {expression: "variables.case != 'lines'", messageExpression: "'a\\nb'"}
          - {expression: "variables.case != 'error' || object.data.absent == ''", reason: Forbidden}
          - {expression: "variables.case != 'variable' || variables.broken == ''"}
          - {expression: "variables.case != 'twice'", message: first}
          - {expression: "variables.case != 'twice'", message: second}
          - {expression: "variables.case != 'changed' || oldObject == null", messageExpression: "'was ' + oldObject.data.case"}
          - {expression: "variables.case != 'deleted' || !has(oldObject.metadata.labels)", message: kept}
        auditAnnotations:
          - {key: note, valueExpression: "variables.case == 'audit' ? string(object.data.absent) : ''"}
  - {create: *map, name: unbound, pause: 1.5, compare: errors, dryRun: true, with: {data: {case: bare}}}
  - {create: *binding, compare: code}
  - {get: configmaps/stored, pause: 1.5, compare: code}
  - &cases
    create: *map
    compare: errors
    dryRun: true
    at: /data
    each: [{case: none}, {case: bare}, {case: message}, {case: large}, {case: computed}, {case: fallback}, {case: lines}, {case: error},
           {case: variable}, {case: twice}, {case: skipped}, {case: condition}, {case: audit}]
  - {merge: configmaps/stored, body: {data: {case: changed}}}
  - {delete: configmaps/stored}
  - {merge: *b, compare: code, body: {spec: {validationActions: [Warn, Audit]}}}
  - {get: configmaps/stored, pause: 1.5, compare: code}
  - *cases
  - {merge: *b, compare: code, body: {spec: {validationActions: [Deny]}}}
  - {merge: *p, compare: code, body: {spec: {failurePolicy: Ignore}}}
  - {get: configmaps/stored, pause: 1.5, compare: code}
  - *cases

  # What a binding selects
  - merge: *b
    compare: code
    body:
      spec:
        matchResources:
          objectSelector: {matchLabels: {checked: "yes"}}
          namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: lab}}
          excludeResourceRules: [{<<: *maps, resourceNames: [exempt]}]
  - {get: configmaps/stored, pause: 1.5, compare: code}
  - create: *map
    compare: errors
    dryRun: true
    with: {metadata: {labels: {checked: "yes"}}, data: {case: bare}}
    each: [{}, {metadata: {labels: null}}, {metadata: {name: exempt}}, {metadata: {namespace: default}}]

  # Parameters
  - create: {apiVersion: v1, kind: Secret, metadata: {name: one, labels: {role: limit}, annotations: {refuse: first}}}
    compare: code
    each: [{}, {metadata: {name: two, annotations: {refuse: second}}}]
  - merge: *p
    compare: code
    body:
      spec:
        failurePolicy: Fail
        paramKind: {apiVersion: v1, kind: Secret}
        matchConstraints: {resourceRules: [{<<: *maps, resources: [configmaps, namespaces]}]}
        matchConditions: [{name: params, expression: "params == null || params.kind == 'Secret'"}]
        variables: null
        auditAnnotations: null
        validations:
          - {expression: "params != null", message: no params}
          - {expression: "params.metadata.annotations.refuse != object.metadata.name", messageExpression: "'by ' + params.metadata.name"}
  - {merge: *b, compare: code, body: {spec: {matchResources: null}}}
  - {get: configmaps/stored, pause: 2.5, compare: code}
  - &names
    create: *map
    compare: errors
    dryRun: true
    at: /metadata
    each: [{name: first}, {name: second}, {name: first, namespace: default}]
  - {merge: *b, compare: code, body: {spec: {paramRef: {name: one, parameterNotFoundAction: Deny}}}}
  - {get: configmaps/stored, pause: 1.5, compare: code}
  - *names
  - {create: {apiVersion: v1, kind: Namespace, metadata: {name: first}}, compare: errors, dryRun: true}
  - {create: {apiVersion: v1, kind: Node, metadata: {name: first}}, compare: errors, dryRun: true}
  - {merge: *b, compare: code, body: {spec: {paramRef: {name: null, selector: {matchLabels: {role: limit}}, parameterNotFoundAction: Allow}}}}
  - {get: configmaps/stored, pause: 1.5, compare: code}
  - *names
  - {merge: *b, compare: code, body: {spec: {paramRef: {namespace: lab}}}}
  - {get: configmaps/stored, pause: 1.5, compare: code}
  - *names
  - {merge: *p, compare: code, body: {spec: {paramKind: {kind: Node}}}}
  - {create: *map, name: a namespace for a cluster-scoped kind, pause: 2.5, dryRun: true}
  - {merge: *b, compare: code, body: {spec: {paramRef: {namespace: null}}}}
  - {merge: *p, compare: code, body: {spec: {paramKind: {kind: Secret}, matchConstraints: {resourceRules: [{<<: *maps, resources: [nodes]}]}}}}
  - {create: {apiVersion: v1, kind: Node, metadata: {name: first}}, name: no namespace for a namespaced kind, pause: 2.5, dryRun: true}
  - {merge: *p, compare: code, body: {spec: {paramKind: {apiVersion: example.com/v1, kind: Absent}, matchConstraints: {resourceRules: [*maps]}}}}
  - {create: *map, name: an unknown kind, pause: 2.5, dryRun: true}

  # The request, the namespace and the authorizer
  - {merge: *b, compare: code, body: {spec: {paramRef: null, validationActions: [Warn]}}}
  - create: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: maps}, rules: [{apiGroups: [""], resources: [configmaps], verbs: [create]}]}
    compare: code
  - create:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: RoleBinding
      metadata: {name: maps}
      roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: maps}
      subjects: [{kind: User, name: jane}, {kind: ServiceAccount, name: robot, namespace: lab}]
    compare: code
  - merge: *p
    compare: code
    body:
      spec:
        paramKind: null
        matchConditions: [{name: users, expression: "!authorizer.requestResource.check('escalate').allowed()"}]
        variables: [{name: reason, expression: "authorizer.requestResource.check('create').reason()"}]
        validations:
          - {expression: "authorizer.requestResource.check('delete').allowed()", message: may not delete}
          - {expression: "!authorizer.path('/healthz').check('get').allowed()", message: may see health}
          - {expression: "!authorizer.serviceAccount('lab', 'robot').group('').resource('configmaps').namespace('lab').check('create').allowed()", message: robot may create}
          - {expression: "variables.reason == ''", messageExpression: "'' + variables.reason"}
          - {expression: "false", messageExpression: "request.userInfo.username + ' ' + request.kind.kind + ' ' + request.resource.resource + ' ' + string(request.dryRun)"}
          - {expression: "false", messageExpression: "namespaceObject.status.phase + ' ' + namespaceObject.metadata.labels['kubernetes.io/metadata.name']"}
          - {expression: "false", messageExpression: "string(has(object.metadata.uid)) + ' ' + string(has(object.metadata.managedFields)) + ' ' + object.kind"}
  - {create: *map, name: as an administrator, pause: 1.5, compare: errors, dryRun: true}
  - {create: *map, name: as jane, as: jane, compare: errors, dryRun: true}
