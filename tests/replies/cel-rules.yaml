# The fields of a rule, transition rules, ratcheting, and the limits on what running rules may cost.
define:
  - &string {type: string, maxLength: 20}
  - &positive {type: integer, x-kubernetes-validations: [{rule: self > 0}]}
  - &keys {type: object, maxProperties: 1, additionalProperties: {type: integer}}
  - &long {"${a*9990}": 1}
  - &definition
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: samples.cel.example}
    spec:
      group: cel.example
      scope: Namespaced
      names: {kind: Sample, plural: samples}
      versions:
        - name: v1
          served: true
          storage: true
          subresources: {status: {}}
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: object
                  properties:
                    i: {type: integer}
                    a.b: {type: integer}
                    m: {type: object, maxProperties: 4, additionalProperties: {type: integer}}
                    l: {type: array, maxItems: 4, items: {type: object, properties: {i: {type: integer}}}}
                old: {x-kubernetes-preserve-unknown-fields: true}
                status: {x-kubernetes-preserve-unknown-fields: true}
  - &sample {apiVersion: cel.example/v1, kind: Sample, metadata: {name: a}}
steps:
  - create: *definition
    name: malformed
    dryRun: true
    compare: errors
    at: /spec/versions/0/schema/openAPIV3Schema/properties/spec
    each:
      - x-kubernetes-validations: [{rule: " "}, {rule: nope}]
      - x-kubernetes-validations: [{rule: "true", message: " "}, {rule: "true", message: "a\nb"}, {rule: "true &&\ntrue"}]
      - x-kubernetes-validations: [{rule: "true &&\n\tnope", message: a}]
      - x-kubernetes-validations: [{rule: "true", messageExpression: " "}, {rule: "true", reason: Nope}]
      - x-kubernetes-validations: [{rule: "true", messageExpression: self.i}, {rule: "true", messageExpression: self.nope}]
      - x-kubernetes-validations: [{rule: "true", messageExpression: "string(int('a'))"}]
      - x-kubernetes-validations: [{rule: "true", fieldPath: " "}, {rule: "true", fieldPath: ".i\n"}, {rule: "true", fieldPath: i}]
      - x-kubernetes-validations: [{rule: "true", fieldPath: .nope}, {rule: "true", fieldPath: ".l[0]"}, {rule: "true", fieldPath: .l.i}]
      - x-kubernetes-validations: [{rule: "true", fieldPath: .a.b}, {rule: "true", fieldPath: "['i'"}, {rule: "true", fieldPath: .m.a.b}]
      - x-kubernetes-validations: [{rule: "true", optionalOldSelf: false}, {rule: self == oldSelf.value(), optionalOldSelf: true}]
      - x-kubernetes-validations: [{rule: oldSelf.i == 1, optionalOldSelf: true}]
      - properties: {l: {items: {properties: {i: {x-kubernetes-validations: [{rule: self == oldSelf}]}}}}}
      - properties: {free: {x-kubernetes-preserve-unknown-fields: true, x-kubernetes-validations: [{rule: "true"}]}}
      - properties: {i: {default: 0, x-kubernetes-validations: [{rule: self > 0}]}}
      - properties: {i: {default: 0, x-kubernetes-validations: [{rule: nope}]}}
      - properties: {i: {default: 0, x-kubernetes-validations: [{rule: self > oldSelf}]}}
      - properties: {i: {default: 0, x-kubernetes-validations: [{rule: oldSelf.hasValue(), optionalOldSelf: true}]}}
      - {default: {m: {a: 0}}, properties: {m: {additionalProperties: *positive}}}
  - create: *definition
    name: metadata
    dryRun: true
    compare: errors
    at: /spec/versions/0/schema/openAPIV3Schema
    each:
      - x-kubernetes-validations: [{rule: "self.metadata.namespace == ''"}, {rule: has(self.metadata.labels)}]
      - properties: {metadata: {type: object, properties: {name: {type: string, maxLength: 63, x-kubernetes-validations: [{rule: self.contains(self)}]}}}}

  - {create: *definition, compare: errors}
  - create: *sample
    pause: 3
    with:
      old: {count: 0, both: {a: 0, b: 1}, atomic: [0, 1], keyed: [{name: a, count: 0}, {name: b, count: 1}], fixed: 0}
      spec: {i: 1}
  - merge: /apis/cel.example/v1/namespaces/lab/samples/a/status
    body: {status: {phase: Done}}
  - jsonPatch: /apis/apiextensions.k8s.io/v1/customresourcedefinitions/samples.cel.example
    compare: errors
    body:
      - op: replace
        path: /spec/versions/0/schema/openAPIV3Schema
        value:
          type: object
          x-kubernetes-validations:
            - rule: "self.metadata.name != 'root' && self.kind == 'Sample'"
            - {rule: "self.metadata.name != 'root'", fieldPath: .spec.i}
          properties:
            spec:
              type: object
              properties:
                i: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf, message: may not shrink}]}
                once:
                  type: integer
                  x-kubernetes-validations: [{rule: oldSelf.hasValue() || self == 1, optionalOldSelf: true, messageExpression: "'was ' + string(oldSelf.hasValue())"}]
                short: {type: string, maxLength: 1}
                small: {type: integer, maximum: 1}
                byKey: {type: object, maxProperties: 2, additionalProperties: *positive}
                nothing: {type: integer, nullable: true, x-kubernetes-validations: [{rule: "false"}]}
                either: {x-kubernetes-int-or-string: true, x-kubernetes-validations: [{rule: self == 1}]}
            messages:
              type: object
              properties:
                s: *string
                a.b: *string
                m: {type: object, maxProperties: 2, additionalProperties: *string}
              x-kubernetes-validations:
                - {rule: " false "}
                - {rule: "false", message: " trimmed "}
                - {rule: "false", message: unused, messageExpression: "' got ' + self.s"}
                - {rule: "false", message: after an error, messageExpression: self.m.nope}
                - {rule: "false", message: after a blank, messageExpression: "' '"}
                - {rule: "1 == 2", messageExpression: "'a\\nb'"}
                - {rule: "false", message: forbidden, reason: FieldValueForbidden, fieldPath: .s}
                - {rule: "false", message: required, reason: FieldValueRequired, fieldPath: "['a.b']"}
                - {rule: "false", message: duplicate, reason: FieldValueDuplicate, fieldPath: .m.key}
                - {rule: "false", message: invalid, reason: FieldValueInvalid, fieldPath: ".m['it\\'s']"}
                - {rule: "self.m.nope == ''", message: named by its message, reason: FieldValueForbidden, fieldPath: .s}
            old:
              type: object
              properties:
                count: *positive
                fixed: {type: integer, x-kubernetes-validations: [{rule: self == oldSelf && self >= 0}]}
                both: {type: object, properties: {a: {type: integer}, b: {type: integer}}, x-kubernetes-validations: [{rule: self.a > 0}]}
                atomic: {type: array, maxItems: 4, items: *positive}
                keyed:
                  type: array
                  maxItems: 4
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  x-kubernetes-validations: [{rule: self.size() != 2}]
                  items:
                    type: object
                    required: [name]
                    properties: {name: *string, count: *positive}
                    x-kubernetes-validations: [{rule: self.count >= oldSelf.count}]
            # An estimate takes the keys of a map to be empty, so these pass as cheap.
            costly:
              <<: *keys
              x-kubernetes-validations: [{rule: "self.all(k, k.contains(k))"}, {rule: "false"}]
            costlyMessage:
              <<: *keys
              x-kubernetes-validations: [{rule: "false", messageExpression: "self.all(k, k.contains(k)) ? 'a' : 'b'"}, {rule: "1 == 2"}]
            many:
              type: array
              maxItems: 20
              items: {<<: *keys, x-kubernetes-validations: [{rule: "self.all(k, k.contains(k))"}]}
            status:
              type: object
              properties: {phase: {type: string, x-kubernetes-validations: [{rule: "oldSelf != 'Done' || self == 'Done'"}]}}
  - create: *sample
    pause: 3
    dryRun: true
    compare: errors
    with: {metadata: {name: b}}
    each:
      - metadata: {name: root}
      - messages: {s: this, m: {}}
      - spec: {i: -1, once: 1}
      - spec: {once: 2}
      - spec: {byKey: {a: 1, b.c: 0}, either: a}
      - spec: {byKey: {a: 0}, short: ab}
      - spec: {byKey: {a: 0}, small: 2}
      - spec: {byKey: {a: 0}, i: a}
      - old: {count: 0, atomic: [1, 0]}
      - costly: *long
      - costly: {"${a*9991}": 1}
      - costlyMessage: {"${a*9991}": 1}
      - many: [*long, *long, *long, *long, *long, *long, *long, *long, *long, *long, *long, *long]
  - post: /apis/cel.example/v1/namespaces/lab/samples
    dryRun: true
    compare: errors
    body: {apiVersion: cel.example/v1, kind: Sample, metadata: {name: b}, spec: {nothing: null}}
  - merge: /apis/cel.example/v1/namespaces/lab/samples/a
    dryRun: true
    compare: errors
    each:
      - spec: {i: 2}
      - spec: {i: 0}
      - spec: {once: 2}
      - old: {count: -1, fixed: 1}
      - old: {both: {b: 2}}
      - old: {atomic: [0, 2]}
      - old: {keyed: [{name: b, count: 1}, {name: a, count: 0}]}
      - old: {keyed: [{name: c, count: 0}, {name: b, count: 0}, {name: a, count: 0}]}
  - merge: /apis/cel.example/v1/namespaces/lab/samples/a/status
    body: {status: {phase: Pending}}
