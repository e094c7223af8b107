# What each answer of a webhook means.
define:
  - &hook {sideEffects: None, admissionReviewVersions: [v1], namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: lab}}}
  - &maps [{operations: ["*"], apiGroups: [""], apiVersions: [v1], resources: [configmaps], scope: Namespaced}]
  - &map {apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {app: a}}, data: {key: value}}
steps:
  - create:
      apiVersion: admissionregistration.k8s.io/v1
      kind: ValidatingWebhookConfiguration
      metadata: {name: guard}
      webhooks:
        - {<<: *hook, name: guard.lab.example, clientConfig: {url: "${webhook}/guard", caBundle: "${caBundle}"}, rules: *maps, timeoutSeconds: 1}
    compare: errors
  - create:
      apiVersion: admissionregistration.k8s.io/v1
      kind: MutatingWebhookConfiguration
      metadata: {name: edit}
      webhooks:
        - {<<: *hook, name: edit.lab.example, clientConfig: {url: "${webhook}/edit", caBundle: "${caBundle}"}, rules: *maps}
    compare: errors
  - {name: allowed with warnings, create: *map, dryRun: true, answers: {guard: {response: {warnings: [first, 'a "quoted" \ é', first, ""]}}}, pause: 1, ordered: true}
  - {name: denied, create: *map, dryRun: true, answers: {guard: {response: {allowed: false, warnings: [also warned]}}}}
  - {name: denied with a message, create: *map, dryRun: true, answers: {guard: {response: {allowed: false, status: {code: 403, reason: Forbidden, message: not today}}}}}
  - {name: denied with a reason, create: *map, dryRun: true, answers: {guard: {response: {allowed: false, status: {code: 200, reason: Because}}}}}
  - {name: denied as invalid, create: *map, dryRun: true, answers: {guard: {response: {allowed: false, status: {code: 422, reason: Invalid, message: bad, details: {kind: Map, name: a, causes: [{reason: FieldValueInvalid, field: data, message: wrong}]}}}}}}
  - {name: no response, create: *map, dryRun: true, answers: {guard: {review: {response: null}}}}
  - {name: another uid, create: *map, dryRun: true, answers: {guard: {review: {response: {uid: other}}}}}
  - {name: no type, create: *map, dryRun: true, answers: {guard: {review: {apiVersion: null, kind: null}}}}
  - {name: a validating patch, create: *map, dryRun: true, answers: {guard: {response: {patch: [{op: add, path: /data/b, value: c}]}}}}
  - {name: status 500, create: *map, dryRun: true, answers: {guard: {code: 500, text: broken}}}
  - {name: status 404, create: *map, dryRun: true, answers: {guard: {code: 404, text: absent}}}
  - {name: status 400, create: *map, dryRun: true, answers: {guard: {code: 400, text: bad}}}
  - {name: status 403, create: *map, dryRun: true, answers: {guard: {code: 403, text: keep out}}}
  - {name: status 503, create: *map, dryRun: true, answers: {guard: {code: 503, text: busy}}}
  - {name: too slow, create: *map, dryRun: true, answers: {guard: {sleep: 2}}}
  - {name: slower than the request, post: "configmaps?timeout=300ms", body: *map, compare: code}
  - {name: patched, create: *map, dryRun: true, answers: {guard: {}, edit: {response: {patch: [{op: add, path: /data/b, value: c}, {op: add, path: /unknown, value: 1}]}}}}
  - {name: replacing what is absent, create: *map, dryRun: true, answers: {edit: {response: {patch: [{op: replace, path: /data/b, value: c}]}}}}
  - {name: an empty patch, create: *map, dryRun: true, answers: {edit: {response: {patch: []}}}}
  - {name: a new name, create: *map, dryRun: true, answers: {edit: {response: {patch: [{op: replace, path: /metadata/name, value: b}]}}}}
  - {name: an invalid result, create: *map, dryRun: true, answers: {edit: {response: {patch: [{op: add, path: /data/a b, value: c}]}}}}
  - {name: another namespace, create: *map, dryRun: true, answers: {edit: {response: {patch: [{op: replace, path: /metadata/namespace, value: default}]}}}}
  - {name: a path that is missing, create: *map, dryRun: true, answers: {edit: {response: {patch: [{op: add, path: /metadata/annotations/a, value: c}]}}}}
  - {name: removing what is absent, create: *map, dryRun: true, answers: {edit: {response: {patch: [{op: remove, path: /data/b}]}}}}
  - {name: no patch type, create: *map, dryRun: true, answers: {edit: {response: {patch: [{op: remove, path: /data}]}, review: {response: {patchType: null}}}}}
  - {name: only a patch type, create: *map, dryRun: true, answers: {edit: {response: {patchType: JSONPatch}}}}
  - {name: another patch type, create: *map, dryRun: true, answers: {edit: {response: {patch: [{op: remove, path: /data}]}, review: {response: {patchType: Merge}}}}}
  - {name: a wrong type, create: *map, dryRun: true, answers: {edit: {response: {patch: [{op: add, path: /data, value: 1}]}}}, compare: code}
  - {create: *map, answers: {edit: {}}}
  - {name: renaming on update, merge: configmaps/a, body: {}, answers: {edit: {response: {patch: [{op: replace, path: /metadata/name, value: b}]}}}}
  - {name: moving on update, merge: configmaps/a, body: {}, answers: {edit: {response: {patch: [{op: replace, path: /metadata/namespace, value: default}]}}}}
  - {name: a failed precondition, delete: configmaps/a, body: {preconditions: {uid: other}}, calls: paths}
  - {name: patching a deletion, delete: configmaps/a, answers: {edit: {response: {patch: [{op: add, path: /data/b, value: c}]}}}}
  - {name: denying a deletion, delete: configmaps, answers: {edit: {}, guard: {response: {allowed: false}}}}
  - {name: denying a patch that changes nothing, merge: configmaps/a, body: {}}
  - get: configmaps/a
  - strategic: /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/guard
    body: {webhooks: [{name: guard.lab.example, failurePolicy: Ignore}]}
    compare: errors
  - {name: a denial is no failure, delete: configmaps/a, pause: 1}
  - {name: an ignored failure, merge: configmaps/a, body: {data: {b: c}}, answers: {guard: {code: 500, text: broken}}}
  - strategic: /apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/edit
    body: {webhooks: [{name: edit.lab.example, admissionReviewVersions: [v1beta1]}]}
    compare: errors
  - name: v1beta1 needs no uid and no patch type
    merge: configmaps/a
    body: {}
    pause: 1
    answers: {edit: {response: {patch: [{op: add, path: /data/old, value: c}]}, review: {kind: null, response: {uid: null, patchType: null}}}}
  - strategic: /apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/edit
    body: {webhooks: [{name: edit.lab.example, clientConfig: {caBundle: null}}]}
    compare: errors
  - {name: an unknown authority, delete: configmaps/a, pause: 1}
  - strategic: /apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/edit
    body: {webhooks: [{name: edit.lab.example, clientConfig: {caBundle: bm9uZQ==}}]}
    compare: errors
  - {name: no certificate in the bundle, delete: configmaps/a, pause: 1}
known:
  - {requests: no certificate in the bundle, reason: "The real server says that it could not get a REST client, and then the same."}
