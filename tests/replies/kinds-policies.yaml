define:
  - &request
    apiVersion: certificates.k8s.io/v1
    kind: CertificateSigningRequest
    metadata: {name: a}
    spec:
      signerName: example.com/own
      usages: [client auth]
      expirationSeconds: 600
      request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlISk1IRUNBUUF3RHpFTk1Bc0dBMVVFQXd3RWFtRnVaVEJaTUJNR0J5cUdTTTQ5QWdFR0NDcUdTTTQ5QXdFSApBMElBQkpXNlNFcVZJRnBETUhXc0ZGeWpzZWxSZHFrL1ppVk00MkVSWnVUMkJzYTJwUUMweHpEclhOREU0OE04CnhxdE01NHNBOW5lbjltQlQ0aWd3OFBBb0h0aWdBREFLQmdncWhrak9QUVFEQWdOSUFEQkZBaUEyenZqTlphbmUKd0ZrV1VDb21XTmlXMHJDR2ZjYVFQemNZbE41RGFnQlFOQUloQUxrNThJSVA2ZjFtZ3NYOHNiZHc1N1VtMDNMUgpRdkRsTjMyblFKeHh1YVl0Ci0tLS0tRU5EIENFUlRJRklDQVRFIFJFUVVFU1QtLS0tLQo=
  - &certificate LS0tLS1CRUdJTiBDRVJUSUZJQ0FURS0tLS0tCk1JSUJjekNDQVJtZ0F3SUJBZ0lVR2gzQ21iZlM0bEJXRGl3TjZydXZqT09pT2ZFd0NnWUlLb1pJemowRUF3SXcKRHpFTk1Bc0dBMVVFQXd3RWFtRnVaVEFlRncweU5qRXlNekV3TmpRd01qVmFGdzB5TnpBeE1ERXdOalF3TWpWYQpNQTh4RFRBTEJnTlZCQU1NQkdwaGJtVXdXVEFUQmdjcWhrak9QUUlCQmdncWhrak9QUU1CQndOQ0FBU1Z1a2hLCmxTQmFRekIxckJSY283SHBVWGFwUDJZbFRPTmhFV2JrOWdiR3RxVUF0TWN3NjF6UXhPUERQTWFyVE9lTEFQWjMKcC9aZ1UrSW9NUER3S0I3WW8xTXdVVEFkQmdOVkhRNEVGZ1FVRFhmdHF1RXRqUUl6bGVRZGlZV0xMeXI2dzJrdwpId1lEVlIwakJCZ3dGb0FVRFhmdHF1RXRqUUl6bGVRZGlZV0xMeXI2dzJrd0R3WURWUjBUQVFIL0JBVXdBd0VCCi96QUtCZ2dxaGtqT1BRUURBZ05JQURCRkFpRUE1aGN3Z1hVVWpqbGxvU0RISUp6KzAxaG5yWEtncFFYOWZJWWwKcmVpZ2xMb0NJQVpFZnkya295MWlqYWhvSjhoR1hHemdkOTcxM3pzMElRdEN2Q2ZLeC96bgotLS0tLUVORCBDRVJUSUZJQ0FURS0tLS0tCg==
  # The same request with another name, so that its signature is wrong.
  - &forged LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlISk1IRUNBUUF3RHpFTk1Bc0dBMVVFQXd3RWFtOW9iakJaTUJNR0J5cUdTTTQ5QWdFR0NDcUdTTTQ5QXdFSApBMElBQkpXNlNFcVZJRnBETUhXc0ZGeWpzZWxSZHFrL1ppVk00MkVSWnVUMkJzYTJwUUMweHpEclhOREU0OE04CnhxdE01NHNBOW5lbjltQlQ0aWd3OFBBb0h0aWdBREFLQmdncWhrak9QUVFEQWdOSUFEQkZBaUEyenZqTlphbmUKd0ZrV1VDb21XTmlXMHJDR2ZjYVFQemNZbE41RGFnQlFOQUloQUxrNThJSVA2ZjFtZ3NYOHNiZHc1N1VtMDNMUgpRdkRsTjMyblFKeHh1YVl0Ci0tLS0tRU5EIENFUlRJRklDQVRFIFJFUVVFU1QtLS0tLQo=
  - &requester [/body/spec/username, /body/spec/groups, /body/spec/uid, /body/spec/extra]
  - &autoscaler {apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a}, spec: {maxReplicas: 3, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}}}
  - &priority {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: a}, value: 1, preemptionPolicy: Never, description: a}
steps:
  - probe: {apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: a}, rules: [{apiGroups: [""], resources: [pods], verbs: [get]}]}
    modes: [create]
    skip: ["/rules/0/*/0"]
    values: {/rules/0: [{nonResourceURLs: [/a], resources: [pods], verbs: [get]}]}
  - create: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: a}}
    dryRun: true
    each:
      - {rules: [{nonResourceURLs: [/a], verbs: [get]}]}
      - {aggregationRule: {}}
      - {aggregationRule: {clusterRoleSelectors: [{matchLabels: {a: "-"}}]}}
  - probe:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: RoleBinding
      metadata: {name: a}
      roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: a}
      subjects: [{kind: ServiceAccount, name: a}]
    skip: [/metadata]
    values: {/subjects/0: [{kind: User, name: A}, {kind: Group, name: a, apiGroup: a}, {kind: ServiceAccount, name: a, apiGroup: a}]}
  - create: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: a}, roleRef: {kind: Role, name: a}, subjects: [{kind: ServiceAccount, name: a}]}
  - probe:
      apiVersion: policy/v1
      kind: PodDisruptionBudget
      metadata: {name: a}
      spec: {minAvailable: 50%, unhealthyPodEvictionPolicy: AlwaysAllow}
      status: {disruptionsAllowed: 1}
    values: {/spec: [{minAvailable: -1, maxUnavailable: 1}, {selector: {matchLabels: {a: "-"}}}]}
  - {probe: *priority, skip: [/metadata]}
  - create: *priority
    each: [{metadata: {name: system-a}}, {metadata: {name: system-node-critical}}]
  - probe:
      apiVersion: node.k8s.io/v1
      kind: RuntimeClass
      metadata: {name: a}
      handler: a
      overhead: {podFixed: {cpu: "1"}}
      scheduling: {nodeSelector: {beta.kubernetes.io/os: a}, tolerations: [{operator: Exists}]}
    skip: [/metadata, "*/nodeSelector/*"]
  - probe: *autoscaler
    with:
      spec:
        minReplicas: 2
        metrics: [{type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}]
        behavior: {scaleUp: {stabilizationWindowSeconds: 1, selectPolicy: Min, policies: [{type: Pods, value: 1, periodSeconds: 1}]}}
      status: {desiredReplicas: 1}
    modes: [create, status]
    skip: [/metadata]
    values:
      /spec/scaleTargetRef: [{apiVersion: v1, kind: ReplicationController, name: a}, {apiVersion: a/b/c, kind: A, name: a}]
      /spec/metrics/0:
        - {type: Pods, pods: {}}
        - {type: Object, object: {}}
        - {type: External, external: {metric: {name: a}, target: {type: Value, value: "0", averageValue: "1"}}}
        - {type: ContainerResource, containerResource: {name: a, container: A, target: {type: Value, averageValue: "1", averageUtilization: 1}}}
        - {type: Pods, external: {metric: {name: a}, target: {type: Value}}, resource: {}}
  - create: *autoscaler
    dryRun: true
    collection: /apis/autoscaling/v1/namespaces/lab/horizontalpodautoscalers
    with: {apiVersion: autoscaling/v1, metadata: {name: b}}
    each:
      - {}
      - {spec: {targetCPUUtilizationPercentage: 0, maxReplicas: 0}}
      - {metadata: {annotations: {autoscaling.alpha.kubernetes.io/metrics: '[{"type":"Pods"}]'}}}
  - probe: *request
    modes: [create]
    skip: [/spec/request]
    ignore: *requester
    values: {"*/signerName": [a/b, A.com/B, kubernetes.io/legacy-unknown]}
  - create: *request
    as: jane
    groups: [system:masters]
    each: [{spec: {request: null}}, {spec: {request: *certificate}}, {spec: {request: *forged}}, {spec: {username: john}}]
  - {merge: /apis/certificates.k8s.io/v1/certificatesigningrequests/a, body: {spec: {signerName: example.com/other}}}
  - merge: /apis/certificates.k8s.io/v1/certificatesigningrequests/a/status
    each: [{status: {conditions: [{type: Approved, status: "True"}]}}, {status: {certificate: YQ==}}]
  - merge: /apis/certificates.k8s.io/v1/certificatesigningrequests/a/approval
    each:
      - {status: {conditions: [{type: Approved, status: "False"}, {type: Denied}, {type: Denied, status: "True"}, {status: Maybe}]}}
      - {status: {conditions: [{type: Approved, status: "True"}], certificate: *certificate}}
      - {status: {conditions: null}}
  - merge: /apis/certificates.k8s.io/v1/certificatesigningrequests/a/status
    each:
      - {status: {certificate: *certificate, conditions: [{type: Approved, status: "True", reason: Changed}]}}
      - {status: {certificate: null}}
