# Which webhooks are called, and in what order.
define:
  - &hook {sideEffects: None, admissionReviewVersions: [v1], namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: lab}}}
  - &maps [{operations: ["*"], apiGroups: [""], apiVersions: [v1], resources: [configmaps], scope: Namespaced}]
  - &map {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {app: a}}, data: {key: value}}
  - &called {calls: paths, compare: errors}
  - &autoscaler {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web}, spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}
steps:
  - create:
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingWebhookConfiguration
      metadata: {name: guards}
      webhooks:
        - {<<: *hook, name: creations.lab.example, clientConfig: {url: "${webhook}/creations", caBundle: "${caBundle}"}, rules: [{operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]}
        - {<<: *hook, name: deletions.lab.example, clientConfig: {url: "${webhook}/deletions", caBundle: "${caBundle}"}, rules: [{operations: [DELETE], apiGroups: [""], apiVersions: [v1], resources: [configmaps]}]}
        - {<<: *hook, name: labelled.lab.example, clientConfig: {url: "${webhook}/labelled", caBundle: "${caBundle}"}, rules: *maps, objectSelector: {matchLabels: {app: a}}}
        - {<<: *hook, name: unlabelled.lab.example, clientConfig: {url: "${webhook}/unlabelled", caBundle: "${caBundle}"}, rules: *maps, objectSelector: {matchExpressions: [{key: app, operator: DoesNotExist}]}}
        - {<<: *hook, name: no-rules.lab.example, clientConfig: {url: "${webhook}/no-rules", caBundle: "${caBundle}"}, rules: []}
        - {<<: *hook, name: cluster.lab.example, clientConfig: {url: "${webhook}/cluster", caBundle: "${caBundle}"}, rules: [{operations: ["*"], apiGroups: [""], apiVersions: [v1], resources: ["*"], scope: Cluster}]}
        - {<<: *hook, name: subresources.lab.example, clientConfig: {url: "${webhook}/subresources", caBundle: "${caBundle}"}, rules: [{operations: ["*"], apiGroups: [""], apiVersions: [v1], resources: ["*/status"]}]}
        - {<<: *hook, name: team.lab.example, clientConfig: {url: "${webhook}/team", caBundle: "${caBundle}"}, rules: [{operations: ["*"], apiGroups: [""], apiVersions: [v1], resources: [configmaps, namespaces]}], namespaceSelector: {matchLabels: {team: a}}}
        - {<<: *hook, name: exact.lab.example, clientConfig: {url: "${webhook}/exact", caBundle: "${caBundle}"}, rules: [{operations: ["*"], apiGroups: [autoscaling], apiVersions: [v1], resources: [horizontalpodautoscalers]}], matchPolicy: Exact}
        - {<<: *hook, name: not-jane.lab.example, clientConfig: {url: "${webhook}/not-jane", caBundle: "${caBundle}"}, rules: *maps, matchConditions: [{name: user, expression: "request.userInfo.username != 'jane'"}]}
        - {<<: *hook, name: authorized.lab.example, clientConfig: {url: "${webhook}/authorized", caBundle: "${caBundle}"}, rules: *maps, matchConditions: [{name: may, expression: "authorizer.group('').resource('nodes').check('delete').allowed()"}]}
        - {<<: *hook, name: lenient.lab.example, clientConfig: {url: "${webhook}/lenient", caBundle: "${caBundle}"}, rules: *maps, failurePolicy: Ignore, matchConditions: [{name: key, expression: "object.data.key == 'value'"}]}
        - {<<: *hook, name: strict.lab.example, clientConfig: {url: "${webhook}/strict", caBundle: "${caBundle}"}, rules: [{operations: ["*"], apiGroups: [""], apiVersions: [v1], resources: [secrets]}], matchConditions: [{name: key, expression: "object.data.key == 'dmFsdWU='"}, {name: name, expression: "request.name != 'spared'"}]}
    compare: errors
  - {<<: *called, create: *map, pause: 1}
  - {<<: *called, create: *map, with: {metadata: {name: b, labels: null}, data: null}, as: jane, groups: [system:masters]}
  - {<<: *called, merge: configmaps/a, body: {metadata: {labels: null}}}
  - {<<: *called, delete: configmaps/a}
  - {<<: *called, create: {apiVersion: v1, kind: Secret, metadata: {name: a}}, dryRun: true, each: [{}, {metadata: {name: spared}}, {stringData: {key: value}}]}
  - {<<: *called, merge: /api/v1/namespaces/lab, body: {metadata: {labels: {team: a}}}}
  - {<<: *called, merge: /api/v1/namespaces/lab/status, body: {}, pause: 1}
  - {<<: *called, delete: configmaps/b}
  - {<<: *called, create: *map, with: {metadata: {namespace: absent}}}
  - {<<: *called, create: *autoscaler, dryRun: true}
  - {delete: /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/guards, compare: errors}
  - create:
      apiVersion: admissionregistration.k8s.io/v1
      kind: MutatingWebhookConfiguration
      metadata: {name: b}
      webhooks:
        - {<<: *hook, name: third.lab.example, clientConfig: {url: "${webhook}/third", caBundle: "${caBundle}"}, rules: *maps, reinvocationPolicy: IfNeeded}
        - {<<: *hook, name: equivalent.lab.example, clientConfig: {url: "${webhook}/equivalent", caBundle: "${caBundle}"}, rules: [{operations: ["*"], apiGroups: [autoscaling], apiVersions: [v1], resources: [horizontalpodautoscalers]}]}
    compare: errors
  - create:
      apiVersion: admissionregistration.k8s.io/v1
      kind: MutatingWebhookConfiguration
      metadata: {name: a}
      webhooks:
        - {<<: *hook, name: first.lab.example, clientConfig: {url: "${webhook}/first", caBundle: "${caBundle}"}, rules: *maps, reinvocationPolicy: IfNeeded}
        - {<<: *hook, name: second.lab.example, clientConfig: {url: "${webhook}/second", caBundle: "${caBundle}"}, rules: *maps}
    compare: errors
  - {name: nothing changes, create: *map, dryRun: true, calls: order, pause: 1}
  - {name: the first changes it, create: *map, dryRun: true, calls: order, answers: {first: {response: {patch: [{op: add, path: /data/one, value: x}]}}}}
  - {name: the second changes it, create: *map, dryRun: true, calls: order, answers: {first: {}, second: {response: {patch: [{op: add, path: /data/two, value: x}]}}}}
  - {name: the third changes it, create: *map, dryRun: true, calls: order, answers: {second: {}, third: {response: {patch: [{op: add, path: /data/three, value: x}]}}}}
  - {name: the first undoes it, create: *map, dryRun: true, calls: order, answers: {first: {response: {patch: [{op: add, path: /data, value: {}}]}}}}
  - create: *autoscaler
    calls: reviews
    as: jane
    groups: [system:masters]
    answers: {equivalent: {response: {patch: [{op: add, path: /spec/targetCPUUtilizationPercentage, value: 50}]}}}
