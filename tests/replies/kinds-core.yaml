define:
  - &secret {apiVersion: v1, kind: Secret, metadata: {name: a}}
  - &certificate LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJjekNDQVJtZ0F3SUJBZ0lVR2gzQ21iZlM0bEJXRGl3TjZydXZqT09pT2ZFd0NnWUlLb1pJemowRUF3SXcKRHpFTk1Bc0dBMVVFQXd3RWFtRnVaVEFlRncweU5qRXlNekV3TmpRd01qVmFGdzB5TnpBeE1ERXdOalF3TWpWYQpNQTh4RFRBTEJnTlZCQU1NQkdwaGJtVXdXVEFUQmdjcWhrak9QUUlCQmdncWhrak9QUU1CQndOQ0FBU1Z1a2hLCmxTQmFRekIxckJSY283SHBVWGFwUDJZbFRPTmhFV2JrOWdiR3RxVUF0TWN3NjF6UXhPUERQTWFyVE9lTEFQWjMKcC9aZ1UrSW9NUER3S0I3WW8xTXdVVEFkQmdOVkhRNEVGZ1FVRFhmdHF1RXRqUUl6bGVRZGlZV0xMeXI2dzJrdwpId1lEVlIwakJCZ3dGb0FVRFhmdHF1RXRqUUl6bGVRZGlZV0xMeXI2dzJrd0R3WURWUjBUQVFIL0JBVXdBd0VCCi96QUtCZ2dxaGtqT1BRUURBZ05JQURCRkFpRUE1aGN3Z1hVVWpqbGxvU0RISUp6KzAxaG5yWEtncFFYOWZJWWwKcmVpZ2xMb0NJQVpFZnkya295MWlqYWhvSjhoR1hHemdkOTcxM3pzMElRdEN2Q2ZLeC96bgotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==
  - &event {apiVersion: v1, kind: Event, metadata: {name: a}, involvedObject: {kind: Pod, namespace: lab, name: a}, reason: Done}
  - &range {apiVersion: v1, kind: LimitRange, metadata: {name: other}}
  - &quota {apiVersion: v1, kind: ResourceQuota, metadata: {name: other}, spec: {}}
  - &lease {apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: a}, spec: {holderIdentity: me, leaseDurationSeconds: 15, leaseTransitions: 1}}
steps:
  - probe: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, immutable: true, data: {a: b}, binaryData: {b: YQ==}}
    skip: [/binaryData/b, /metadata]
  - create: {apiVersion: v1, kind: ConfigMap, metadata: {name: b}}
    each: [{data: {a: b}, binaryData: {a: YQ==}}, {data: {a: "${a*1048577}"}}]
  - probe: *secret
    with: {type: Opaque, immutable: true, data: {a: YQ==}}
    modes: [update]
    skip: [/data/a]
  - create: *secret
    dryRun: true
    with: {metadata: {name: b}}
    each:
      - {stringData: {a: text}, data: {a: YQ==, b: YQ==}}
      - {stringData: {"a b": "${a*1048577}"}}
      - {type: kubernetes.io/tls}
      - {type: kubernetes.io/tls, data: {tls.crt: "", tls.key: ""}}
      - {type: kubernetes.io/tls, data: {tls.crt: *certificate, tls.key: ""}}
      - {type: kubernetes.io/tls, data: {tls.crt: *certificate, tls.key: *certificate}}
      - {type: kubernetes.io/basic-auth}
      - {type: kubernetes.io/basic-auth, stringData: {username: ""}}
      - {type: kubernetes.io/ssh-auth, stringData: {ssh-privatekey: ""}}
      - {type: kubernetes.io/service-account-token}
      - {type: kubernetes.io/dockercfg}
      - {type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "{}"}}
      - {type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: ""}}
      - {type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: "[]"}}
      - {type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: not json}}
      - {type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: secret}}
  - probe: {apiVersion: v1, kind: Namespace, metadata: {name: other}, spec: {finalizers: [example.com/own]}, status: {phase: Active}}
    values: {/status/phase: [Terminating]}
  - put: /api/v1/namespaces/other/finalize
    body: {apiVersion: v1, kind: Namespace, metadata: {name: other, labels: {a: b}}}
    each: [{spec: {finalizers: [bad]}}, {spec: {finalizers: [kubernetes]}, status: {phase: Terminating}}]
  - delete: /api/v1/namespaces/other
  - {merge: /api/v1/namespaces/other/status, body: {status: {phase: Active}}}
  - create:
      apiVersion: v1
      kind: ServiceAccount
      metadata: {name: a, annotations: {kubernetes.io/enforce-mountable-secrets: "true"}}
      secrets: [{name: a, namespace: b}]
  - delete: serviceaccounts/a
  - probe:
      apiVersion: v1
      kind: Node
      metadata: {name: a}
      spec: {podCIDRs: [10.0.0.0/24], providerID: a, externalID: a, taints: [{key: a, value: b, effect: NoSchedule}]}
      status: {capacity: {cpu: "1", pods: "10"}, addresses: [{type: InternalIP, address: 192.0.2.1}]}
    skip: [/status/addresses/0]
    values: {"*/pods": ["1.5"], "*/podCIDRs/0": [10.0.0.1/24]}
  - create: {apiVersion: v1, kind: Node, metadata: {name: b}, spec: {podCIDR: 10.0.1.0/24}, status: {capacity: {cpu: "1"}}}
  - probe: *event
    with: {eventTime: "2026-01-01T00:00:00.000000Z", reportingComponent: a, reportingInstance: a, action: Do, message: a}
    modes: [create]
    skip: [/involvedObject/kind, /involvedObject/name]
  - create: *event
    dryRun: true
    each: [{}, {involvedObject: {namespace: other}}, {involvedObject: {namespace: null}}]
  - probe:
      apiVersion: events.k8s.io/v1
      kind: Event
      metadata: {name: b}
      regarding: {namespace: lab}
      eventTime: "2026-01-01T00:00:00.000000Z"
      reportingController: a
      reportingInstance: a
      action: Do
      reason: Done
      note: a
      type: Normal
      series: {count: 2, lastObservedTime: "2026-01-01T00:00:00.000000Z"}
  - merge: events.k8s.io/events/b
    body: {deprecatedCount: 1, deprecatedSource: {host: a}, deprecatedLastTimestamp: "2026-01-01T00:00:00Z"}
  - probe: *range
    with:
      spec:
        limits:
          - {type: Container, min: {cpu: "1"}, max: {cpu: "4"}, default: {cpu: "3"}, defaultRequest: {cpu: "2"}, maxLimitRequestRatio: {cpu: "2"}}
    modes: [create]
    under: [/spec]
    values: {"*/type": [Pod, PersistentVolumeClaim, example.com/own]}
  - create: *range
    with: {spec: {limits: [{type: Container, default: {example.com/gpu: "2"}, defaultRequest: {example.com/gpu: "1", storage: "1"}}]}}
  - probe: *quota
    with:
      metadata: {name: a}
      spec:
        hard: {pods: "1"}
        scopes: [NotBestEffort]
        scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [a]}]}
      status: {hard: {pods: "1"}, used: {pods: "1"}}
    skip: ["*/values/0", /metadata]
    values: {"*/scopeName": [BestEffort], "*/operator": [Exists], "*/pods": ["1.5"]}
  - create: *quota
    at: /spec
    each:
      - {hard: {storage: "1", widgets: "1"}}
      - {hard: {services: "1"}, scopes: [Terminating, NotTerminating]}
      - {hard: {cpu: "1"}, scopeSelector: {matchExpressions: [{scopeName: BestEffort, operator: Exists}, {scopeName: NotBestEffort, operator: Exists}]}}
  - {probe: *lease, modes: [create], skip: [/metadata]}
  - {name: a PUT creates a Lease, put: coordination.k8s.io/leases/a, body: *lease, with: {spec: {strategy: a, preferredHolder: b}}}
  - {name: a PUT of a Lease needs its version, put: coordination.k8s.io/leases/a, body: *lease}
  - {merge: coordination.k8s.io/leases/a, body: {metadata: {finalizers: [plain]}}}
