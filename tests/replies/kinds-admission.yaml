define:
  # No resource of this group exists, so no webhook is ever called.
  - &rule {apiGroups: [example.com], apiVersions: [v1], operations: [CREATE], resources: [widgets]}
  - &webhook {name: a.example.com, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {name: a, namespace: b}}}
steps:
  - probe:
      apiVersion: admissionregistration.k8s.io/v1
      kind: MutatingWebhookConfiguration
      metadata: {name: a}
      webhooks:
        - name: a.example.com
          sideEffects: None
          admissionReviewVersions: [v1]
          clientConfig: {service: {name: a, namespace: b, path: /a, port: 1}}
          rules: [*rule]
          timeoutSeconds: 30
          matchConditions: [{name: a, expression: "true"}]
    modes: [create]
    skip: [/metadata, "*/apiGroups/0", "*/service/name", "*/service/namespace"]
    values:
      "*/path": [/, //, /a//b/]
      "*/resources": [["*", a], [a, "*"], ["*/*", a], [a/*, a/b, "*/c", b/c]]
      "*/operations": [["*", CREATE]]
      "*/expression": ["1", "params.a == 1", " "]
      "*/service": [{name: a}, {namespace: a}]
      "*/clientConfig": [{url: "https://127.0.0.1/a"}, {url: "http://u:p@127.0.0.1/a?b#c"}, {url: ""}, {url: a/b}, {url: "https://[::1"}, {url: "127.0.0.1:1"}]
  - create: &validating {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: a}, webhooks: [*webhook]}
    ignore: [/warnings]
  - put: /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/a
    body: *validating
  - jsonPatch: /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/a
    ignore: [/warnings]
    each:
      - [{op: add, path: /webhooks/0/failurePolicy, value: a}, {op: add, path: /webhooks/0/matchPolicy, value: a}, {op: add, path: /webhooks/0/objectSelector, value: {matchLabels: {a: "-"}}}]
      - [{op: add, path: /webhooks/0/failurePolicy, value: Ignore}]
  - probe:
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingAdmissionPolicy
      metadata: {name: a}
      spec:
        paramKind: {apiVersion: v1, kind: ConfigMap}
        matchConstraints: {resourceRules: [*rule]}
        variables: [{name: a, expression: "params.data.a == 'a'"}]
        validations: [{expression: variables.a, message: a, messageExpression: "'a'", reason: Forbidden}]
        auditAnnotations: [{key: a, valueExpression: "'a'"}]
      status: {typeChecking: {expressionWarnings: [{fieldRef: spec.validations, warning: a}]}}
    modes: [create, status]
    skip: [/metadata, "*/resourceRules/0", "*/fieldRef"]
    values: {"*/message": [" ", "a\nb"], "*/apiVersion": [a/b/c, A/], "*/name": [while], "*/messageExpression": ["1", " "]}
  - probe:
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingAdmissionPolicyBinding
      metadata: {name: a}
      spec: {policyName: a, paramRef: {name: a, parameterNotFoundAction: Deny}, validationActions: [Deny], matchResources: {matchPolicy: Exact}}
    modes: [create]
    skip: [/metadata]
    values: {"*/validationActions": [[Deny, Warn]], "*/paramRef": [{name: a, selector: {}}]}
  - probe: &api
      apiVersion: apiregistration.k8s.io/v1
      kind: APIService
      metadata: {name: v1.example.com}
      spec: {group: example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1}
    modes: [create]
  - create: *api
    dryRun: true
    ignore: [/warnings]
    at: /spec
    each:
      - {caBundle: YQ==, insecureSkipTLSVerify: true}
      - {caBundle: YQ==, insecureSkipTLSVerify: true, service: {port: 0}}
      - {service: {name: a, namespace: a}}
  - probe:
      apiVersion: flowcontrol.apiserver.k8s.io/v1
      kind: FlowSchema
      metadata: {name: a}
      spec:
        matchingPrecedence: 2
        priorityLevelConfiguration: {name: a}
        distinguisherMethod: {type: ByUser}
        rules:
          - subjects: [{kind: ServiceAccount, serviceAccount: {name: "*", namespace: a}}]
            resourceRules: [{verbs: [get], apiGroups: ["*"], resources: ["*"], namespaces: [a]}]
            nonResourceRules: [{verbs: ["*"], nonResourceURLs: [/a]}]
    modes: [create]
    ignore: [/warnings]
    skip: [/metadata, "*/apiGroups/0", "*/resources/0", "*/nonResourceRules/0/verbs/0"]
    values: {"*/matchingPrecedence": [1], "*/kind": [User], "*/nonResourceURLs/0": [/a b, //, /a*, /a/*]}
  - probe:
      apiVersion: flowcontrol.apiserver.k8s.io/v1
      kind: PriorityLevelConfiguration
      metadata: {name: a}
      spec: {type: Limited, limited: {lendablePercent: 1, limitResponse: {type: Queue, queuing: {queues: 64, handSize: 10}}}}
    modes: [create]
    ignore: [/warnings]
    skip: [/metadata]
    values: {"*/type": [Exempt, Reject]}
