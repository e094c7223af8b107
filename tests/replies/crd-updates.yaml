# Subresources, selectable fields, deprecation, and objects older than their schema.
define:
  - &definition
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.crd.example}
    spec:
      group: crd.example
      scope: Namespaced
      names: {kind: Widget, plural: widgets}
      versions:
        - name: v1
          served: true
          storage: true
          deprecated: true
          subresources:
            status: {}
            scale: {specReplicasPath: .spec.replicas, statusReplicasPath: .status.replicas, labelSelectorPath: .status.selector}
          selectableFields: [{jsonPath: .spec.color}, {jsonPath: .spec.replicas}]
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: object
                  properties:
                    replicas: {type: integer, maximum: 10}
                    color: {type: string}
                    other: {type: string}
                    list: {type: array, items: {type: string}}
                    keyed: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: {type: object, required: [name], properties: {name: {type: string}, size: {type: integer}}}}
                status:
                  type: object
                  default: {phase: New}
                  properties:
                    phase: {type: string, minLength: 2}
                    replicas: {x-kubernetes-int-or-string: true}
                    selector: {x-kubernetes-int-or-string: true}
                    tags: {type: array, x-kubernetes-list-type: set, items: {type: string, pattern: a}}
        - {name: v2, served: true, storage: false, schema: {openAPIV3Schema: {type: object}}}
        - {name: v1beta1, served: true, storage: false, deprecated: true, deprecationWarning: Do not use "this"., schema: {openAPIV3Schema: {type: object}}}
  - &widget {apiVersion: crd.example/v1, kind: Widget, metadata: {name: a}}
steps:
  - {create: *definition, compare: errors}
  - create: *widget
    pause: 3
    each:
      - {spec: {color: red, replicas: 1, list: [long, long], keyed: [{name: a, size: 9}]}, status: {phase: Old}}
      - {metadata: {name: b}, spec: {color: blue}}
      - {metadata: {name: c}, spec: {replicas: -1}}
  - {get: /apis/crd.example/v1beta1/namespaces/lab/widgets/none}
  - {get: "crd.example/widgets?fieldSelector=spec.color=red"}
  - {get: "crd.example/widgets?fieldSelector=spec.replicas!=1,spec.color=blue"}
  - {get: "crd.example/widgets?fieldSelector=spec.replicas="}
  - {get: "crd.example/widgets?fieldSelector=spec.other=a"}
  - {get: "/apis/crd.example/v2/widgets?fieldSelector=spec.color=red"}
  - merge: crd.example/widgets/a/status
    each:
      - {status: {phase: a, tags: [a, a, b]}}
      - {status: 1}
      - {status: {replicas: a, selector: 1}}
      - {status: {replicas: 3000000000}}
      - {metadata: {labels: {a: b}}, spec: {color: green}, status: {replicas: 1, selector: a=b}}
  - {get: crd.example/widgets/a/scale}
  - {get: crd.example/widgets/b/scale}
  - merge: crd.example/widgets/a/scale
    each: [{spec: {replicas: 11}}, {spec: {replicas: -1}}, {spec: {replicas: 0}}]
  - merge: crd.example/widgets/b/scale
    each: [{metadata: {labels: {a: b}}}, {spec: {replicas: 2}}]
  - {put: crd.example/widgets/a/scale, body: {apiVersion: autoscaling/v1, kind: Scale, metadata: {name: a}, spec: {replicas: 3}}}
  - jsonPatch: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.crd.example
    name: a stricter schema
    compare: errors
    body:
      - {op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/color/enum, value: [blue]}
      - {op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/list/items/maxLength, value: 1}
      - {op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/list/x-kubernetes-list-type, value: set}
      - {op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/keyed/items/properties/size/maximum, value: 5}
      - {op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/allOf, value: [{properties: {color: {minLength: 4}}}]}
      - {op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/status/properties/selector/pattern, value: x}
      - {op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/status/required, value: [phase]}
  - merge: crd.example/widgets/a?dryRun=All
    name: ratcheting
    pause: 2
    compare: errors
    each:
      - {metadata: {labels: {a: b}}}
      - {spec: {other: a}}
      - {spec: {color: tan}}
      - {spec: {list: [long, long, a]}}
      - {spec: {list: [a, a]}}
      - {spec: {keyed: [{name: b, size: 1}, {name: a, size: 9}]}}
      - {spec: {keyed: [{name: b, size: 9}, {name: a, size: 8}]}}
  - merge: crd.example/widgets/a/status?dryRun=All
    name: ratcheting of the status
    compare: errors
    each: [{status: {replicas: 2}}, {status: {selector: a=c}}, {status: {phase: null}}]
