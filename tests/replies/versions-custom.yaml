# Conversion between the versions of a custom kind.
define:
  - &number {type: integer}
  - &served {served: true, storage: false, subresources: {status: {}}}
  - &widget {apiVersion: lab.example/v2, kind: Widget, metadata: {name: a}, spec: {count: 2, extra: 1}}
  - &convert {rename: {v1: {count: size}, v2: {size: count}}}
  - &definition /apis/apiextensions.k8s.io/v1/customresourcedefinitions/widgets.lab.example
  - &v2 /apis/lab.example/v2/namespaces/lab/widgets/a
steps:
  - create:
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: widgets.lab.example}
      spec:
        group: lab.example
        scope: Namespaced
        names: {kind: Widget, plural: widgets}
        conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {url: "${webhook}/convert", caBundle: "${caBundle}"}}}
        versions:
          - <<: *served
            name: v1
            storage: true
            schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {size: *number, floor: {type: integer, default: 1}}}, status: {type: object, properties: {seen: *number}}}}}
          - <<: *served
            name: v2
            subresources: {status: {}, scale: {specReplicasPath: .spec.count, statusReplicasPath: .status.seen}}
            schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object, properties: {count: *number, extra: *number, floor: *number}}, status: {type: object, properties: {seen: *number}}}}}
    compare: errors
    answers: {convert: *convert}
  - {create: *widget, pause: 3}
  - {get: /apis/lab.example/v2, nulls: true, ignore: ["*/storageVersionHash"]}
  - {get: /apis/lab.example, nulls: true}
  - get: lab.example/widgets/a
  - create: {apiVersion: lab.example/v1, kind: Widget, metadata: {name: b}, spec: {size: 5}}
  - {get: /apis/lab.example/v2/widgets, pause: 0.5}
  - get: /apis/lab.example/v2/widgets?watch=1&timeoutSeconds=1
  - {merge: *v2, body: {spec: {count: 3}}}
  - {merge: /apis/lab.example/v2/namespaces/lab/widgets/a/status, body: {status: {seen: 3}}}
  - {merge: /apis/lab.example/v2/namespaces/lab/widgets/a/scale, body: {spec: {replicas: 4}}}
  - get: /apis/lab.example/v2/namespaces/lab/widgets/a/scale
  - get: lab.example/widgets/a
  - create:
      apiVersion: admissionregistration.k8s.io/v1
      kind: MutatingWebhookConfiguration
      metadata: {name: edit}
      webhooks:
        - name: edit.lab.example
          sideEffects: None
          admissionReviewVersions: [v1]
          clientConfig: {url: "${webhook}/edit", caBundle: "${caBundle}"}
          rules: [{operations: [UPDATE], apiGroups: [lab.example], apiVersions: [v1], resources: [widgets]}]
    compare: errors
  - name: a webhook of the other version
    merge: *v2
    body: {spec: {count: 6}}
    pause: 1
    as: jane
    groups: [system:masters]
    calls: reviews
    answers: {edit: {response: {patch: [{op: add, path: /spec/size, value: 7}]}}}
  - {name: new labels, get: *v2, answers: {convert: {<<: *convert, converted: {metadata: {labels: {a: b}, generation: 99}}}}}
  - {name: a bad label, get: *v2, answers: {convert: {<<: *convert, converted: {metadata: {labels: {a: "!"}}}}}}
  - {name: a failure, get: *v2, answers: {convert: {response: {result: {status: Failure, message: cannot}}}}}
  - {name: a failure on a write, create: *widget, with: {metadata: {name: c}}}
  - {name: a failure on a deletion, delete: *v2, compare: code}
  - {name: no webhook is needed, get: lab.example/widgets/a}
  - {name: no objects, get: *v2, answers: {convert: {response: {convertedObjects: []}}}}
  - {name: another version, get: *v2, answers: {convert: {converted: {apiVersion: lab.example/v1}}}}
  - {name: another name, get: *v2, answers: {convert: {converted: {metadata: {name: z}}}}}
  - {name: status 500, get: *v2, answers: {convert: {code: 500, text: broken}}}
  - {merge: *definition, body: {spec: {conversion: {strategy: None, webhook: null}}}, compare: errors}
  - {name: without a webhook, get: *v2, pause: 2}
  - {name: the storage version prunes, create: *widget, with: {metadata: {name: d}}}
