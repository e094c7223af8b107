# A definition's names, versions, subresources, columns, conversion and status.
define:
  - &schema
    openAPIV3Schema:
      type: object
      properties:
        spec: {type: object, properties: {color: {type: string}, size: {type: number}, tags: {type: object, additionalProperties: {type: string}}}}
        metadata: {type: object, properties: {name: {type: string}}}
  - &other {openAPIV3Schema: {type: object}}
  - &v1 {name: v1, served: true, storage: true, schema: *schema}
  - &definition
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.crd.example}
    spec:
      group: crd.example
      scope: Namespaced
      names: {kind: Widget, plural: widgets, shortNames: [wg], categories: [all]}
      versions: [*v1]
  - &url {url: "https://127.0.0.1:1/convert"}
steps:
  - create: *definition
    name: names
    dryRun: true
    compare: errors
    each:
      - {metadata: {name: other}}
      - {metadata: {generateName: a-}, spec: {names: null}}
      - {spec: null}
      - {spec: {group: Bad_Group}}
      - {metadata: {name: widgets.example}, spec: {group: example}}
      - {spec: {scope: Global}}
      - {spec: {scope: null}}
      - {spec: {names: {kind: null}}}
      - {spec: {names: {kind: A_b, singular: A, listKind: A_b, shortNames: [a.b], categories: ["1"]}}}
      - {spec: {preserveUnknownFields: true}}
      - {metadata: {name: widgets.a.k8s.io}, spec: {group: a.k8s.io}}
      - {metadata: {name: widgets.k8s.io, annotations: {api-approved.kubernetes.io: sure}}, spec: {group: k8s.io}}
      - {metadata: {name: widgets.k8s.io, annotations: {api-approved.kubernetes.io: "unapproved, a test"}}, spec: {group: k8s.io}}
      - {metadata: {name: widgets.x-k8s.io}, spec: {group: x-k8s.io}}
      - {spec: {versions: []}}
      - {spec: {versions: [*v1, *v1]}}
      - {spec: {versions: [*v1, {name: v2, served: true, storage: true, schema: *other}]}}
      - {spec: {versions: [*v1, {name: V2, served: false, storage: false}]}}
  - create: *definition
    name: version
    dryRun: true
    compare: errors
    at: /spec/versions/0
    each:
      - {name: "1"}
      - {name: null}
      - {storage: false}
      - {schema: null}
      - {schema: {openAPIV3Schema: null}}
      - {deprecationWarning: a}
      - {deprecated: true, deprecationWarning: ""}
      - {deprecated: true, deprecationWarning: "${a*257}"}
      - {deprecated: true, deprecationWarning: "a\tb"}
      - {subresources: {scale: {}}}
      - {subresources: {scale: {specReplicasPath: spec.a, statusReplicasPath: .spec.a, labelSelectorPath: .a}}}
      - {subresources: {scale: {specReplicasPath: .status.a, statusReplicasPath: .status, labelSelectorPath: a}}}
      - {additionalPrinterColumns: [{}, {name: a, type: text, format: short, jsonPath: a}, {name: a, type: date, jsonPath: .}]}
      - {selectableFields: [{}, {jsonPath: .spec.none}, {jsonPath: spec}, {jsonPath: ".spec['color']"}, {jsonPath: .spec.}]}
      - {selectableFields: [{jsonPath: .spec.size}, {jsonPath: .metadata.name}, {jsonPath: .spec.color}, {jsonPath: .spec.color}]}
      - selectableFields: [{jsonPath: .spec.tags.a}, {jsonPath: .spec.tags.b}, {jsonPath: .spec.tags.c}, {jsonPath: .spec.tags.d}, {jsonPath: .spec.tags.e}, {jsonPath: .spec.tags.f}, {jsonPath: .spec.tags.g}, {jsonPath: .spec.tags.h}, {jsonPath: .spec.tags.i}]
      - {subresources: {status: {}}, schema: {openAPIV3Schema: {type: string}}}
      - {subresources: {status: {}}, schema: {openAPIV3Schema: {anyOf: [{required: [spec]}]}}}
      - {subresources: {status: {}}, schema: {openAPIV3Schema: {required: [spec], x-kubernetes-preserve-unknown-fields: true, description: a}}}
  - create: *definition
    name: second version
    dryRun: true
    compare: errors
    with: {spec: {versions: [*v1, {name: v2, served: true, storage: false, schema: *schema}]}}
  - create: *definition
    name: versions that differ
    dryRun: true
    compare: errors
    at: /spec
    each:
      - versions: [*v1, {name: v2, schema: {openAPIV3Schema: {type: array}}, subresources: {scale: {}}, additionalPrinterColumns: [{}]}]
      - versions: [*v1, {name: v2, schema: *other, selectableFields: [{jsonPath: .spec.color}]}]
      - versions: [*v1, {name: v2, schema: *schema, selectableFields: [{jsonPath: .spec.color}]}]
      - versions: [{name: v1, storage: true, schema: *other, selectableFields: [{jsonPath: .spec.color}]}, {name: v2, schema: *schema, selectableFields: [{jsonPath: .spec.color}]}]
  - create: *definition
    name: conversion
    dryRun: true
    compare: errors
    at: /spec
    each:
      - conversion: {}
      - conversion: {strategy: Magic}
      - conversion: {strategy: Webhook}
      - conversion: {strategy: None, webhook: {clientConfig: *url, conversionReviewVersions: [v1]}}
      - conversion: {strategy: Webhook, webhook: {clientConfig: {}, conversionReviewVersions: [v2, v2, V]}}
      - conversion: {strategy: Webhook, webhook: {clientConfig: {url: "http://me@127.0.0.1/?a#b"}, conversionReviewVersions: [v1]}}
      - conversion: {strategy: Webhook, webhook: {clientConfig: {url: "convert"}, conversionReviewVersions: [v1]}}
      - conversion: {strategy: Webhook, webhook: {clientConfig: {url: "127.0.0.1:1"}, conversionReviewVersions: [v1]}}
      - conversion: {strategy: Webhook, webhook: {clientConfig: {url: ""}, conversionReviewVersions: [v1]}}
      - conversion: {strategy: Webhook, webhook: {clientConfig: {service: {name: a, port: 0, path: "a//B"}}, conversionReviewVersions: [v1]}}
      - conversion: {strategy: Webhook, webhook: {clientConfig: {service: {name: a, namespace: b, path: "//"}}, conversionReviewVersions: [v1]}}
      - conversion: {strategy: Webhook, webhook: {clientConfig: {service: {name: a, namespace: b}, caBundle: Cg==}, conversionReviewVersions: [v1]}}

  - {create: *definition, ignore: [/body/status]}
  - {get: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.crd.example, pause: 1}
  - merge: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.crd.example?dryRun=All
    name: changes
    compare: errors
    each:
      - {spec: {scope: Cluster}}
      - {spec: {group: other.example}}
      - {spec: {names: {kind: Gadget}}}
      - {spec: {names: {plural: gadgets}}}
      - {spec: {names: {singular: gadget}}}
      - {spec: {versions: [{name: v2, served: true, storage: true, schema: *schema}]}}
      - {spec: {conversion: {strategy: Webhook, webhook: {clientConfig: {url: "https://127.0.0.1:1", caBundle: Cg==}, conversionReviewVersions: [v1]}}}}
  - merge: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.crd.example
    name: a new storage version
    body: {spec: {versions: [{name: v1, served: true, storage: false, schema: *other}, {name: v2, served: true, storage: true, schema: *other}]}}
  - merge: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.crd.example/status
    name: a migration
    each: [{status: {acceptedNames: {plural: A}}}, {status: {storedVersions: [v2]}}, {status: {storedVersions: []}}]
  - merge: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.crd.example
    name: the old version goes
    body: {spec: {versions: [{name: v2, served: true, storage: true, schema: *other}]}}

  - create: *definition
    name: a clash of names
    with: {metadata: {name: gadgets.crd.example}, spec: {names: {plural: gadgets, shortNames: [wg, widgets]}, versions: [{name: v1, served: true, storage: true, schema: *other}]}}
    ignore: [/body/status]
  - {get: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/gadgets.crd.example, pause: 1, name: not established}
  - {get: crd.example/gadgets, name: not served, compare: code}
  - merge: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/gadgets.crd.example
    name: another kind
    body: {spec: {names: {kind: Gadget, listKind: GadgetList, singular: gadget}}}
    ignore: [/body/status]
  - {get: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/gadgets.crd.example, pause: 1, name: short names still clash}
  - {delete: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.crd.example}
  - {get: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/gadgets.crd.example, pause: 7, name: established}
  - {get: crd.example/gadgets, name: served, compare: code}

  - create: *definition
    name: a protected group
    with: {metadata: {name: widgets.a.k8s.io, annotations: {api-approved.kubernetes.io: "https://example.com/1"}}, spec: {group: a.k8s.io}}
    compare: errors
  - {get: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.a.k8s.io, pause: 1, ignore: [/body/status/conditions]}
  - merge: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.a.k8s.io
    body: {metadata: {annotations: null}}
known:
  - {requests: 'names {"spec":{"versions":[]}}', reason: An empty list of versions is shown as an absent one.}
