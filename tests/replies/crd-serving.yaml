# Tables, discovery, server-side apply, a changed schema, and the deletion of a definition.
define:
  - &definition
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.crd.example}
    spec:
      group: crd.example
      scope: Namespaced
      names: {kind: Widget, plural: widgets, listKind: Widgets, shortNames: [wg], categories: [toys]}
      versions:
        - name: v1
          served: true
          storage: true
          subresources: {status: {}}
          additionalPrinterColumns:
            - {name: Filter, type: string, jsonPath: '.spec.free.list[?(@.type=="B")].n'}
            - {name: Unequal, type: string, jsonPath: ".spec.free.list[?(@.type!='A')].type"}
            - {name: Greater, type: string, jsonPath: ".spec.free.list[?(@.n > 1)].type"}
            - {name: Present, type: string, jsonPath: ".spec.free.list[?(@.flag)].type"}
            - {name: Flagged, type: string, jsonPath: ".spec.free.list[?(@.flag==true)].type"}
            - {name: Last, type: string, jsonPath: ".spec.free.list[-1:].type"}
            - {name: Negative, type: string, jsonPath: ".spec.free.list[-2].type"}
            - {name: Slice, type: string, jsonPath: ".spec.free.list[1:3].flag"}
            - {name: Beyond, type: string, jsonPath: ".spec.free.list[9].type"}
            - {name: Each, type: string, jsonPath: ".spec.free.list[*].type"}
            - {name: Whole, type: string, jsonPath: ".spec.free.list[:].type"}
            - {name: Deep, type: string, jsonPath: ".spec..flag"}
            - {name: Any, type: string, jsonPath: ".spec.free.map.*"}
            - {name: Dotted, type: string, jsonPath: '.spec.free.map.a\.b/c'}
            - {name: Quoted, type: string, jsonPath: ".spec['free'].list[0]['type']"}
            - {name: List, type: string, jsonPath: .spec.free.list, priority: 1}
            - {name: Map, type: string, jsonPath: .spec.free.map}
            - {name: Rounded, type: integer, jsonPath: .spec.free.ratio}
            - {name: Number, type: number, jsonPath: .spec.free.ratio}
            - {name: Text, type: string, jsonPath: .spec.free.ratio}
            - {name: Mistyped, type: boolean, jsonPath: .spec.free.ratio}
            - {name: NoDate, type: date, jsonPath: .spec.color}
            - {name: NoText, type: date, jsonPath: .spec.free.ratio}
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: object
                  properties:
                    color: {type: string, x-kubernetes-validations: [{rule: self == oldSelf}]}
                    size: {type: integer, default: 1}
                    free: {x-kubernetes-preserve-unknown-fields: true}
                    set: {type: array, x-kubernetes-list-type: set, items: {type: string}}
                    atomic: {type: object, x-kubernetes-map-type: atomic, additionalProperties: {type: string}}
                    ports:
                      type: array
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [port, protocol]
                      items: {type: object, required: [port], properties: {port: {type: integer}, protocol: {type: string, default: TCP}}}
                status: {type: object, properties: {phase: {type: string}}}
        - {name: v2alpha1, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}
  - &widget {apiVersion: crd.example/v1, kind: Widget, metadata: {name: b}}
steps:
  - {create: *definition, compare: errors}
  - create: *widget
    pause: 3
    with:
      metadata: {name: a, finalizers: [crd.example/hold]}
      spec: {color: red, free: {list: [{type: A, n: 1}, {type: B, n: 2}, {type: C, n: 3, flag: true}], map: {a.b/c: d}, ratio: 2.5}}
  - {table: crd.example/widgets}
  - {get: /apis/crd.example}
  - {get: /apis/crd.example/v1, ignore: [/body/resources/*/storageVersionHash]}
  - {get: /apis/crd.example/v2alpha1, compare: code}
  - {get: "crd.example/widgets?labelSelector=none", name: an empty list}
  - apply: crd.example/widgets/b?fieldManager=one
    body: *widget
    each:
      - {spec: {typo: 1}}
      - {spec: {size: a}}
      - {spec: {set: [a, a]}}
      - {spec: {ports: [{port: 1}, {port: 1}]}}
      - {spec: {ports: [{}]}}
      - {spec: {color: red, set: [a], atomic: {a: a}, ports: [{port: 1}], free: {a: {b: 1}}}, status: {phase: a}}
  - apply: crd.example/widgets/b?fieldManager=two
    body: *widget
    each: [{spec: {set: [b], ports: [{port: 2}], free: {a: {c: 1}}}}, {spec: {atomic: {b: b}}}]
  - {apply: crd.example/widgets/b?fieldManager=two&force=true, body: *widget, with: {spec: {color: blue}}}
  - {apply: crd.example/widgets/b/status?fieldManager=three, body: *widget, with: {spec: {size: 2}, status: {phase: b}}}
  - jsonPatch: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.crd.example
    compare: errors
    body:
      - {op: remove, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/free}
      - {op: add, path: /spec/versions/0/schema/openAPIV3Schema/properties/spec/properties/added, value: {type: string, default: a}}
  - {get: crd.example/widgets/a, pause: 2, name: pruned and defaulted on read}
  - {merge: crd.example/widgets/a, body: {metadata: {labels: {a: b}}}}
  - {delete: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.crd.example, ignore: [/body/spec]}
  - {get: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.crd.example, pause: 2, ignore: [/body/spec], name: terminating}
  - {delete: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.crd.example, compare: errors, name: deleted again}
  - {create: *widget, name: no new object}
  - {apply: crd.example/widgets/c?fieldManager=one, body: *widget, with: {metadata: {name: c}}}
  - {get: crd.example/widgets}
  - {merge: crd.example/widgets/a, body: {metadata: {finalizers: null}}, compare: errors}
  - {get: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.crd.example, pause: 7, name: gone}
