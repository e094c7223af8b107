# What a definition's schema may be.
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
          schema: {openAPIV3Schema: {type: object, properties: {}}}
steps:
  - create: *definition
    name: root
    dryRun: true
    compare: errors
    at: /spec/versions/0/schema/openAPIV3Schema
    each:
      - {type: null}
      - {type: null, x-kubernetes-preserve-unknown-fields: true}
      - {type: string}
      - {nullable: true}
      - {additionalProperties: {type: string}}
      - {default: {}}
      - {$schema: a}
      - properties: {apiVersion: {type: integer}, kind: {type: string, default: a}, metadata: {type: string}}
      - properties: {metadata: {type: object, description: a}}
      - properties: {metadata: {type: object, properties: {labels: {type: object}}}}
      - properties: {metadata: {type: object, properties: {name: {type: string, default: a, maxLength: 3}, generateName: {type: string}}}}
      - {properties: {a: {type: string}}, anyOf: [{properties: {a: {items: {}}, b: {}, metadata: {}}}], not: {allOf: [{properties: {c: {}}}]}}
  - create: *definition
    name: field
    dryRun: true
    compare: errors
    at: /spec/versions/0/schema/openAPIV3Schema/properties
    each:
      - a: {}
      - a: {type: text}
      - a: {type: "null"}
      - a: {type: array}
      - a: {type: array, items: {}, uniqueItems: true}
      - a: {type: array, items: [{type: string}]}
      - a: {type: array, items: {type: string, typo: 1}}
      - a: {type: object, additionalProperties: {}}
      - a: {type: object, additionalProperties: {type: string, typo: 1, nullable: false}}
      - a: {type: object, additionalProperties: false, properties: {b: {type: string}}}
      - a: {type: object, additionalProperties: true, properties: {b: {type: string}}}
      - a: {type: object, id: a, $ref: b, additionalItems: true, patternProperties: {a: {}}, definitions: {a: {}}, dependencies: {a: [b]}}
      - a: {type: object, x-kubernetes-preserve-unknown-fields: false}
      - {a: {type: string, pattern: "("}, b: {type: string, pattern: "(?=a)"}, c: {type: string, pattern: "a{2000}"}, d: {type: string, pattern: '\1'}, e: {type: string, pattern: "[z-a]"}}
      - {a: {type: string, format: color}, b: {type: integer, format: color}, c: {type: string, format: k8s-short-name}, d: {type: string, format: date-time}}
      - a: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
      - a: {x-kubernetes-int-or-string: true, allOf: [{anyOf: [{type: integer}, {type: string}]}, {minimum: 1}]}
      - a: {x-kubernetes-int-or-string: true, anyOf: [{type: string}, {type: integer}]}
      - a: {x-kubernetes-int-or-string: true, x-kubernetes-preserve-unknown-fields: true, x-kubernetes-embedded-resource: true}
      - a: {type: object, oneOf: [{description: a, title: a, default: 1, nullable: true, additionalProperties: {}, x-kubernetes-validations: [{rule: "true"}]}]}
      - a: {type: object, not: {properties: {b: {x-kubernetes-preserve-unknown-fields: true, x-kubernetes-int-or-string: true, x-kubernetes-map-type: atomic, pattern: "*"}}}}
      - a: {type: object, anyOf: [{properties: {undeclared: {}}}]}
      - a: {type: string, x-kubernetes-embedded-resource: true}
      - a: {type: object, x-kubernetes-embedded-resource: true, additionalProperties: {type: string}}
      - a: {type: object, x-kubernetes-embedded-resource: true, properties: {kind: {type: integer}, metadata: {type: object, x-kubernetes-embedded-resource: true}}}
      - {a: {type: string, x-kubernetes-map-type: loose}, b: {x-kubernetes-int-or-string: true, x-kubernetes-map-type: atomic}}
      - {a: {type: string, x-kubernetes-list-type: bag}, b: {type: array, items: {type: string}, x-kubernetes-list-map-keys: [a]}}
      - a: {type: array, x-kubernetes-list-type: set, items: {type: object, nullable: true}}
      - a: {type: array, x-kubernetes-list-type: set, items: {type: array, x-kubernetes-list-type: set, items: {type: string}}}
      - a: {type: array, x-kubernetes-list-type: set, x-kubernetes-list-map-keys: [a], items: {type: object, x-kubernetes-map-type: atomic}}
      - a: {type: array, x-kubernetes-list-type: map}
      - a: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a], items: {type: string}}
      - a: {type: array, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [a, a, b, c], items: {type: object, properties: {a: {type: object}, b: {type: string, default: b, nullable: true}}}}
      - {a: {type: string, default: 1}, b: {type: integer, minimum: 2, default: 1}, c: {type: string, enum: [a], default: b}}
      - a: {type: array, items: {type: string}, default: [1]}
      - a: {type: object, default: {typo: 1}}
      - a: {type: object, required: [b], default: {}, properties: {b: {type: string, default: b}}}
      - a: {type: object, default: {b: 1}, additionalProperties: {type: string, default: 2}}
      - a: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true, default: {kind: a_b}}
      - a: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true, default: {kind: 1}}
      - a: {type: object, x-kubernetes-embedded-resource: true, properties: {kind: {type: string, default: ""}, metadata: {type: object, properties: {name: {type: string, default: a/b}}}}}
      - a: {type: object, x-kubernetes-embedded-resource: true, properties: {metadata: {type: object, additionalProperties: {type: string, default: a}}}}
      - {a: {type: text}, b: {type: string, x-kubernetes-validations: [{rule: nope}]}}
