# What webhooks are sent.
define:
  - &hook {sideEffects: None, admissionReviewVersions: [v1], namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: lab}}}
  - &maps [{operations: ["*"], apiGroups: [""], apiVersions: [v1], resources: [configmaps], scope: Namespaced}]
  - &map {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {app: a}}, data: {key: value}}
  - &all [{operations: ["*"], apiGroups: ["", apps], apiVersions: ["*"], resources: [configmaps, namespaces, "deployments/*", pods, pods/eviction, pods/binding, bindings]}]
  - &reviewed {as: jane, groups: [system:masters], calls: reviews, compare: errors}
  - &spec {automountServiceAccountToken: false, containers: [{name: main, image: "web:1"}]}
steps:
  - {create: {apiVersion: v1, kind: Pod, metadata: {name: web}, spec: *spec}, compare: errors}
  - create:
      apiVersion: admissionregistration.k8s.io/v1
      kind: MutatingWebhookConfiguration
      metadata: {name: edit}
      webhooks:
        - {<<: *hook, name: edit.lab.example, clientConfig: {url: "${webhook}//edit/", caBundle: "${caBundle}"}, rules: *all}
    compare: errors
  - create:
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingWebhookConfiguration
      metadata: {name: guard}
      webhooks:
        - {<<: *hook, name: guard.lab.example, clientConfig: {url: "${webhook}/guard", caBundle: "${caBundle}"}, rules: *all}
    compare: errors
  - {<<: *reviewed, create: *map, pause: 1}
  - {<<: *reviewed, post: "configmaps?fieldManager=me&fieldValidation=Strict", body: {metadata: {generateName: a-}}, dryRun: true, ignore: [/calls/1/request/name, /managers]}
  - {<<: *reviewed, put: configmaps/a, body: *map, with: {data: {key: other}}}
  - {<<: *reviewed, merge: configmaps/a, body: {data: {more: text}}}
  - {<<: *reviewed, apply: "configmaps/b?fieldManager=me", body: *map, with: {metadata: {name: b}}}
  - {<<: *reviewed, delete: configmaps/a, body: {gracePeriodSeconds: 3, propagationPolicy: Background}}
  - {<<: *reviewed, merge: /api/v1/namespaces/lab, body: {metadata: {labels: {team: a}}}}
  - <<: *reviewed
    create:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: web}
      spec: {selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: *spec}}
  - {<<: *reviewed, merge: apps/deployments/web/status, body: {status: {replicas: 1}}}
  - <<: *reviewed
    merge: apps/deployments/web/scale
    body: {spec: {replicas: 3}}
    answers: {edit: {response: {patch: [{op: replace, path: /spec/replicas, value: 2}]}}}
    compare: all
  - {<<: *reviewed, post: pods/web/binding, body: {metadata: {name: web}, target: {name: node}}, answers: {edit: {}}}
  - <<: *reviewed
    post: pods/web/eviction
    body: {apiVersion: policy/v1, kind: Eviction, metadata: {name: web}}
    answers: {guard: {response: {allowed: false, status: {code: 429, message: later}}}}
  - {<<: *reviewed, post: bindings, body: {metadata: {name: web}, target: {name: other}}, answers: {guard: {}}}
  - {delete: pods/web, calls: paths, compare: errors, each: [{}, {}, {gracePeriodSeconds: 5}]}
