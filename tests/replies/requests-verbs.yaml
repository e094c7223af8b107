# The shape of replies to each verb, and the refusals that all kinds share.
define:
  - &map {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {key: value}}
  - &spec {automountServiceAccountToken: false, containers: [{name: main, image: "web:1"}]}
  - &other 11111111-2222-3333-4444-555555555555
steps:
  - create: *map
  - create: *map
  - create: *map
    with: {metadata: {name: b}}
    dryRun: true
    each: [{}, {metadata: {resourceVersion: "5"}}, {metadata: {namespace: other}}, {kind: null, apiVersion: null}, {unknown: 1}, {metadata: {name: null}}]
    collection: configmaps
  - {name: undecodable, post: configmaps, body: *map, each: [{kind: Secret}, {apiVersion: v2}, {data: 1}, {data: {a: 1}}], ignore: [/message]}
  - {post: "configmaps?fieldValidation=Strict", body: *map, with: {metadata: {name: b, unknown: 1}, other: 2}}
  - {post: "configmaps?dryRun=All", name: a field twice, text: '{"metadata": {"name": "b"}, "data": {"a": "1", "a": "2"}}'}
  - {post: "configmaps?fieldValidation=Strict", name: strictly twice, text: '{"metadata": {"name": "b"}, "data": {"a": "1", "a": "2"}}'}
  - {post: "configmaps?dryRun=Some", body: *map}
  - {post: "configmaps?fieldValidation=Lax", body: *map}
  - {post: configmaps, body: *map, contentType: text/plain}
  - {get: configmaps, nulls: true}
  - {get: secrets, nulls: true}
  - {get: configmaps, accept: "application/json;as=PartialObjectMetadataList;v=v1;g=meta.k8s.io"}
  - {get: "configmaps?fieldSelector=data.key%3Dvalue", ignore: [/message]}
  - get: configmaps?resourceVersionMatch=Exact
  - get: configmaps?sendInitialEvents=true
  - get: configmaps?watch=1&sendInitialEvents=true&timeoutSeconds=1
  - get: configmaps/a?watch=1&timeoutSeconds=1
  - get: /api/v1/watch/namespaces/lab/configmaps?timeoutSeconds=1
  - get: configmaps/absent
  - {put: configmaps/a, body: *map, each: [{metadata: {resourceVersion: "1"}}, {metadata: {resourceVersion: "0"}}, {metadata: {name: b}}, {metadata: {uid: *other}}, {metadata: {generation: 5, creationTimestamp: "2001-01-01T00:00:00Z"}}, {metadata: {deletionTimestamp: "2001-01-01T00:00:00Z"}}, {metadata: {deletionGracePeriodSeconds: 5}}], ignore: [/message]}
  - {put: configmaps/absent, body: *map, with: {metadata: {name: absent}}, each: [{}, {metadata: {uid: *other}}], ignore: [/message]}
  - {merge: configmaps/a, each: [{metadata: {uid: *other}}, {metadata: {resourceVersion: "1"}}, {metadata: {name: b}}, {unknown: 1}]}
  - {merge: "configmaps/a?force=true", body: {}}
  - {merge: configmaps/absent, body: {}}
  - {jsonPatch: configmaps/a, each: [[{op: remove, path: /absent}], [{op: test, path: /data/key, value: other}], [{op: replace, path: /data/new, value: text}], [{op: test, path: /data/absent, value: null}]]}
  - {apply: configmaps/a, body: *map}
  - {apply: "configmaps/a?fieldManager=me", body: *map, with: {data: {key: mine}}, ignore: [/message, /causes]}
  - {delete: configmaps/a, dryRun: true, each: [{}, {preconditions: {uid: *other}}, {propagationPolicy: Sideways}, {propagationPolicy: Orphan, orphanDependents: true}, {propagationPolicy: Foreground, dryRun: [All]}], with: {dryRun: [All]}}
  - {delete: configmaps/a, body: {preconditions: {resourceVersion: "1"}}, ignore: [/message]}
  - {merge: configmaps/a, body: {metadata: {finalizers: [lab.example/a, lab.example/b]}}}
  - {jsonPatch: configmaps/a, each: [[{op: add, path: /metadata/finalizers/-1, value: lab.example/c}], [{op: remove, path: /metadata/finalizers/-2}], [{op: remove, path: /metadata/finalizers/-9}]]}
  - {create: {apiVersion: v1, kind: PodTemplate, metadata: {name: large}, template: {spec: {containers: [{name: a, image: a, args: ["${a*1700000}"]}]}}}}
  - {merge: configmaps/a, body: {metadata: {finalizers: [lab.example/hold]}}}
  - delete: configmaps/a
  - {merge: configmaps/a, body: {metadata: {finalizers: [lab.example/hold, lab.example/more]}}}
  - {merge: configmaps/a, body: {metadata: {finalizers: null}}}
  - delete: configmaps/a
  - create: *map
  - delete: configmaps
  - {create: {apiVersion: v1, kind: Pod, metadata: {name: web, labels: {app: web}}, spec: *spec}, compare: errors}
  - {post: pods/web/binding, body: {metadata: {name: web}, target: {name: node}}, each: [{target: {name: null}}, {metadata: {name: other}}, {}, {target: {name: other}}]}
  - {post: pods/web/eviction, body: {apiVersion: policy/v1, kind: Eviction, metadata: {name: web}, deleteOptions: {dryRun: [All]}}, each: [{}, {metadata: {name: other}}, {apiVersion: policy/v1beta1}]}
  - {merge: pods/web/status, body: {status: {phase: Running, conditions: [{type: Ready, status: "True"}]}}, compare: errors}
  - {create: {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 1, selector: {matchLabels: {app: web}}}}, compare: errors}
  - {merge: policy/poddisruptionbudgets/web/status, body: {status: {observedGeneration: 1, currentHealthy: 1, desiredHealthy: 1, expectedPods: 1}}, compare: errors}
  - {post: pods/web/eviction, body: {apiVersion: policy/v1, kind: Eviction, metadata: {name: web}}}
  - {merge: policy/poddisruptionbudgets/web/status, body: {status: {disruptionsAllowed: 1}}, compare: errors}
  - {post: pods/web/eviction, body: {apiVersion: policy/v1, kind: Eviction, metadata: {name: web}}}
  - get: policy/poddisruptionbudgets/web
  - {get: pods/web, ignore: [/body/spec/*]}
  - delete: /api/v1/namespaces/lab
  - delete: /api/v1/namespaces/lab
  - create: *map
