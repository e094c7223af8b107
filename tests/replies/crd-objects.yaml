# Pruning, defaults and validation of custom objects.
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
          schema:
            openAPIV3Schema:
              type: object
              properties:
                metadata: {type: object, properties: {name: {type: string, maxLength: 8}}}
                spec:
                  type: object
                  properties:
                    text: {type: string, minLength: 2, maxLength: 4, pattern: '^\w+$'}
                    choice: {type: string, enum: [a, b], nullable: true}
                    count: {type: integer, format: int32, minimum: 1, maximum: 1000000, multipleOf: 2}
                    small: {type: integer, format: int32}
                    level: {type: integer, enum: [1, 2]}
                    ratio: {type: number, minimum: 0.5, exclusiveMinimum: true, maximum: 1000000, exclusiveMaximum: true}
                    step: {type: number, multipleOf: 0.1}
                    flag: {type: boolean}
                    port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}], pattern: "^[a-z]+$"}
                    list: {type: array, minItems: 1, maxItems: 2, items: {type: integer}}
                    map: {type: object, minProperties: 1, maxProperties: 1, additionalProperties: {type: integer}}
                    closed: {type: object, additionalProperties: false}
                    open: {type: object, additionalProperties: true}
                    bare: {type: object}
                    free: {x-kubernetes-preserve-unknown-fields: true, properties: {known: {type: object}}}
                    freeList: {type: array, x-kubernetes-preserve-unknown-fields: true, items: {type: object}}
                    set: {type: array, x-kubernetes-list-type: set, items: {type: string}}
                    ports:
                      type: array
                      x-kubernetes-list-type: map
                      x-kubernetes-list-map-keys: [port, protocol]
                      items: {type: object, required: [port], properties: {port: {type: integer}, protocol: {type: string, default: TCP}}}
                    defaults:
                      type: object
                      properties:
                        plain: {type: string, default: a}
                        nullable: {type: string, default: a, nullable: true}
                        nested: {type: object, default: {}, properties: {inner: {type: integer, default: 1}}}
                        items: {type: array, items: {type: string, default: a}}
                        values: {type: object, additionalProperties: {type: string, default: a}}
                    one: {type: object, properties: {a: {type: string}, b: {type: string}}, oneOf: [{required: [a]}, {required: [b]}]}
                    any: {type: string, anyOf: [{maxLength: 1}, {format: ipv4}]}
                    all: {type: integer, allOf: [{minimum: 5}, {multipleOf: 2}], not: {enum: [8]}}
                    address:
                      type: object
                      properties: {type: {type: string}, value: {type: string}}
                      oneOf:
                        - properties: {type: {not: {enum: [IP]}}}
                        - properties: {type: {enum: [IP]}, value: {anyOf: [{format: ipv4}, {format: ipv6}]}}
                    template: {type: object, x-kubernetes-embedded-resource: true, properties: {data: {type: string}}}
  - &widget {apiVersion: crd.example/v1, kind: Widget, metadata: {name: a}, spec: {}}
steps:
  - {create: *definition, compare: errors}
  - create: *widget
    pause: 3
    dryRun: true
    at: /spec
    each:
      - {text: éééé, choice: c, flag: "true", port: A}
      - {text: a, count: 0, level: 3, ratio: 0.5, step: 0.25}
      - {text: a b c, count: 1000001, ratio: 1000000.5, step: 1}
      - {text: 1, count: 2.5, ratio: a, flag: 1, port: true, list: {}, map: []}
      - {count: 2.0, ratio: 1.0, step: 0.3, port: 1, small: 3000000000, level: 1.0}
      - {ratio: 0, small: 1.0e+19, port: 1.5}
      - {list: [], map: {}}
      - {list: [a, null, 1], map: {a: a, b.c: 1}}
      - {closed: {a: 1}}
      - {typo: 1, open: {a: 1, b: {c: 1}}, bare: {a: 1}, free: {a: {b: 1}, known: {c: 1}}, freeList: [{a: 1}]}
      - {set: [a, b, a, a, b], ports: [{port: 1}, {port: 1, protocol: TCP}, {port: 1, protocol: UDP}, {}]}
      - {ports: [1, null]}
      - {defaults: {}}
      - {one: {}, any: abc, all: 3}
      - {one: {a: a, b: b}, all: 7}
      - {one: {b: b}, any: 1.2.3.4, all: 8}
      - {address: {type: IP, value: a}}
      - {template: {}}
      - {template: {apiVersion: a/b/c, kind: a_b, metadata: {name: a/b, generateName: a%, namespace: A, labels: {"a b": c}, finalizers: ["a b"]}}}
      - {template: {apiVersion: "", kind: ""}}
      - {template: {apiVersion: v1, kind: A, metadata: {typo: 1, name: A_b, labels: {}}, data: a, typo: 1}}
      - {template: {apiVersion: v1, kind: 1}}
      - {template: {apiVersion: v1, kind: A, metadata: {name: 1}}}
  - post: crd.example/widgets?dryRun=All
    name: nulls
    nulls: true
    each:
      - {apiVersion: crd.example/v1, kind: Widget, metadata: {name: a}, spec: {text: null, typo: null, map: {a: 1, b: null}, open: {a: null}, free: {a: null, known: null}}}
      - {apiVersion: crd.example/v1, kind: Widget, metadata: {name: a}, spec: {defaults: {plain: null, nullable: null, nested: null, items: [null], values: {a: null}}}}
      - {apiVersion: crd.example/v1, kind: Widget, metadata: {name: a}, spec: {choice: null}}
      - {apiVersion: crd.example/v1, kind: Widget, metadata: {name: a, creationTimestamp: null}, spec: {template: {apiVersion: v1, kind: A, metadata: {creationTimestamp: null}}}}
  - post: crd.example/widgets?dryRun=All
    name: envelope
    body: *widget
    each:
      - {metadata: {name: far-too-long}}
      - {metadata: {name: A}}
      - {metadata: null}
      - {metadata: {typo: 1, finalizers: [a, a.b, a.b/c, orphan]}, status: {}, aaa: 1}
      - {metadata: {labels: {a: 1}}}
      - {metadata: 1}
      - {spec: 1}
      - {kind: Gadget}
      - {kind: null}
      - {apiVersion: crd.example/v2}
      - {apiVersion: null}
  - post: crd.example/widgets?fieldValidation=Strict
    body: *widget
    with: {metadata: {typo: 1}, spec: {typo: 1, ports: [{port: 1, typo: 1}]}}
  - create: *widget
  - merge: crd.example/widgets/a?fieldValidation=Strict
    body: {spec: {typo: 1}}
  - merge: crd.example/widgets/a
    each: [{spec: {typo: 1}}, {spec: {count: 2}}, {spec: {count: a}}, {metadata: {labels: {a: b}}}, {kind: Gadget}]
  - {strategic: crd.example/widgets/a, body: {spec: {count: 4}}}
  - {put: crd.example/widgets/a, body: *widget}
  - {put: crd.example/widgets/b, body: *widget, with: {metadata: {name: b}}}
  - {get: crd.example/widgets/a/status}
  - {delete: crd.example/widgets/a}
known:
  - {requests: 'create *"name":1*', reason: &decoding The sandbox words its own errors of decoding.}
  - {requests: 'envelope *:1}*', reason: *decoding}
  - {requests: 'envelope {"apiVersion"*', reason: *decoding}
  - {requests: '* {"kind"*', reason: *decoding}
  - {requests: "*=Strict", reason: *decoding}
