# The metadata that all kinds share.
define:
  - &map {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
  - &owner {apiVersion: apps/v1, kind: Deployment, name: web, uid: "1", controller: true}
steps:
  - probe: *map
    with:
      metadata:
        name: b
        generateName: b-
        labels: {example.com/app: web}
        annotations: {example.com/note: text}
        finalizers: [example.com/hold]
        ownerReferences: [*owner]
    values:
      /metadata/name: [a.b, a_b, .., a/b]
      /metadata/finalizers: [[orphan, foregroundDeletion], [kubernetes]]
      /metadata/ownerReferences/0/apiVersion: [apps/, a/b/c]
  - create: *map
    dryRun: true
    at: /metadata
    each:
      - {name: null}
      - {generation: -1}
      - {generation: 5, deletionTimestamp: "2030-01-01T00:00:00Z", deletionGracePeriodSeconds: 3, selfLink: /a}
      - {labels: {"a/b/c": a, "/a": b, "a/": c, "UPPER.com/a": d}}
      - {annotations: {UPPER.com/a: b}}
      - {annotations: {a: "${a*262144}"}}
      - {ownerReferences: [{apiVersion: v1, kind: Event, name: a, uid: "1"}]}
      - {ownerReferences: [*owner, {apiVersion: v1, kind: Pod, name: a, uid: "2", controller: true}]}
      - {namespace: other}
  - create: *map
    with: {metadata: {finalizers: [example.com/hold]}}
  - merge: configmaps/a
    dryRun: true
    at: /metadata
    each:
      - {uid: other}
      - {name: other}
      - {namespace: other}
      - {generation: 7}
      - {generateName: "-Bad"}
      - {creationTimestamp: "2020-01-01T00:00:00Z"}
      - {deletionTimestamp: "2030-01-01T00:00:00Z"}
      - {deletionGracePeriodSeconds: 3}
  - delete: configmaps/a
  - merge: configmaps/a
    dryRun: true
    at: /metadata
    each:
      - {finalizers: [example.com/hold, example.com/b, example.com/a]}
      - {deletionTimestamp: null}
      - {deletionGracePeriodSeconds: 3}
  - {merge: configmaps/a, body: {metadata: {finalizers: null}}}
known:
  - {requests: "create ConfigMap a {*generation*", reason: A client's generation is ignored.}
