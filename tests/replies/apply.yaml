# Server-side apply to built-in kinds.
define:
  - &map {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
  - &deployment
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web}
    spec:
      replicas: 1
      selector: {matchLabels: {app: web}}
      template:
        metadata: {labels: {app: web}}
        spec: {containers: [{name: main, image: web, ports: [{containerPort: 80}], env: [{name: A, value: a}]}]}
  - &bare {apiVersion: apps/v1, kind: Deployment, metadata: {name: web}}
  - &service {apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{name: a, port: 80}]}}
steps:
  - {apply: configmaps/a, body: *map, name: no manager}
  - apply: configmaps/a?fieldManager=one
    name: malformed
    body: *map
    each:
      - {typo: 1}
      - {data: {a: 1}}
      - {data: []}
      - {immutable: a}
      - {metadata: {finalizers: a}}
      - {metadata: {finalizers: [a.b/c, a.b/c]}}
      - {metadata: {name: b}}
      - {metadata: {namespace: other}}
      - {metadata: {uid: "1"}}
      - {metadata: {managedFields: [{manager: a}]}}
      - {kind: null}
      - {kind: Secret}
      - {apiVersion: null}
      - {apiVersion: v2}
  - apply: configmaps/a?fieldManager=one
    body: *map
    each:
      - {data: {a: a, b: b}, metadata: {labels: {a: a}, finalizers: [a.b/c]}}
      - {data: {a: a, b: b}, metadata: {name: null}}
      - {data: {a: a, b: b}, metadata: {resourceVersion: "1"}}
      - {data: {a: a, b: b}, metadata: {uid: "1"}}
      - {data: {a: a, b: b}}
  - apply: configmaps/a?fieldManager=two
    body: *map
    each: [{data: {a: a}}, {data: {a: c}}, {data: {a: c, b: c}}]
  - {merge: configmaps/a?fieldManager=three, body: {data: {c: c}}}
  - {apply: configmaps/a?fieldManager=four, body: *map, with: {data: {a: d, b: d, c: d}}}
  - {apply: configmaps/a?fieldManager=four&force=true, body: *map, with: {data: {b: d, c: d}}}
  - {apply: configmaps/a?fieldManager=one, body: *map, name: a shared field stays}
  - {apply: configmaps/a?fieldManager=two, body: *map, name: its last owner removes it}
  - {merge: configmaps/a?fieldManager=one&force=true, body: {}}
  - {apply: configmaps/a?fieldManager=four, text: '{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a","creationTimestamp":null},"data":null}'}
  - {apply: secrets/a?fieldManager=one, body: {apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: a}}}
  - {apply: secrets/a?fieldManager=one, body: {apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {b: b}}}
  - {apply: apps/deployments/web/status?fieldManager=one, body: *bare, name: the status of nothing}
  - {apply: apps/deployments/web?fieldManager=one, body: *deployment, with: {status: {replicas: 1}}}
  - apply: apps/deployments/web?fieldManager=two
    body: *bare
    each:
      - {spec: {replicas: a}}
      - {spec: {template: {spec: {containers: [{image: a}]}}}}
      - {spec: {template: {spec: {containers: [{name: main, env: [{name: B}, {name: B}]}]}}}}
      - {spec: {template: {spec: {containers: [{name: main, typo: 1}]}}}}
      - {spec: {template: {spec: {containers: [{name: main, image: other}]}}}}
      - {spec: {selector: {matchLabels: {other: web}}}}
      - {spec: {template: {spec: {containers: [{name: side, image: a}, {name: main, resources: {limits: {cpu: 0.5}}}]}}}}
  - {apply: apps/deployments/web/status?fieldManager=three, body: *bare, with: {spec: {replicas: 9}, status: {replicas: 1, conditions: [{type: A, status: "True"}]}}}
  - {apply: apps/deployments/web/scale?fieldManager=four, body: &scale {apiVersion: autoscaling/v1, kind: Scale, metadata: {name: web}, spec: {replicas: 2}}}
  - {apply: apps/deployments/web/scale?fieldManager=four&force=true, body: *scale}
  - {apply: apps/deployments/web?fieldManager=one, body: *deployment, name: after a scaling}
  - {apply: apps/deployments/web?fieldManager=two, body: *bare, name: a container goes}
  - {apply: services/web?fieldManager=one, body: *service}
  - {apply: services/web?fieldManager=one, body: *service, with: {spec: {ports: [{name: b, port: 81}]}}}
