define:
  - &map {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {key: value}}
steps:
  - create: *map
  - put: configmaps/a
    body: *map
    with: {metadata: {resourceVersion: "${resourceVersion}"}, immutable: true}
  - probe: *map
    with: {metadata: {name: b}}
    under: [/data/key]
