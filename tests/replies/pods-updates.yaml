# What may change in a pod, directly and through its subresources.
define:
  - &main {name: main, image: "web:1", resources: {requests: {cpu: "1"}, limits: {memory: 1Gi}}}
  - &pod
    apiVersion: v1
    kind: Pod
    metadata: {name: a}
    spec: {serviceAccountName: default, automountServiceAccountToken: false, containers: [*main]}
  - &binding {apiVersion: v1, kind: Binding, metadata: {name: a}, target: {name: node}}
  - &ended {terminated: {exitCode: 0}}
steps:
  - probe: *pod
    modes: [update]
    under: [/spec]
    skip: [/spec/serviceAccountName]
    with:
      metadata: {name: gated}
      spec:
        activeDeadlineSeconds: 10
        initContainers: [{name: setup, image: "setup:1"}]
        tolerations: [{operator: Exists, effect: NoExecute, tolerationSeconds: 1}]
        schedulingGates: [{name: a}]
        nodeSelector: {a: b}
        affinity:
          nodeAffinity:
            requiredDuringSchedulingIgnoredDuringExecution:
              nodeSelectorTerms: [{matchExpressions: [{key: a, operator: Exists}]}]
    values: {"*/activeDeadlineSeconds": [9, 0, -1], "*/image": [" a"], "*/nodeSelector": [{a: b, c: d}]}
  - create: *pod
    with: {spec: {restartPolicy: OnFailure, initContainers: [{name: setup, image: a}, {name: sidecar, image: a, restartPolicy: Always}]}}
  - merge: pods/a
    dryRun: true
    compare: errors
    each:
      - spec: {nodeSelector: {a: b}}
      - spec: {nodeName: a}
      - spec: {ephemeralContainers: [{name: debug, image: a}]}
      - metadata: {annotations: {kubernetes.io/config.mirror: a, container.apparmor.security.beta.kubernetes.io/main: unconfined}}
      - metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: high}}

  - strategic: pods/a/resize
    dryRun: true
    at: /spec
    compare: errors
    each:
      - containers: [{name: main, resources: {requests: {cpu: null}}}]
      - containers: [{name: main, resources: {limits: {cpu: "1"}}}]
      - containers: [{name: main, resources: {limits: {ephemeral-storage: 1Gi}}}]
      - containers: [{name: main, resources: {requests: {memory: 2Gi}}}]
      - containers: [{name: main, resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]}]
      - containers: [{name: other, image: a}]
      - initContainers: [{name: setup, resources: {requests: {cpu: "1"}}}]
      - initContainers: [{name: sidecar, resources: {requests: {cpu: "1"}}}]
  - strategic: pods/a/resize
    body: {metadata: {labels: {a: b}}, spec: {containers: [{name: main, image: other, resources: {requests: {cpu: "2"}}}]}}

  - strategic: pods/a/ephemeralcontainers
    body: {metadata: {labels: {a: b}}, spec: {hostname: a, ephemeralContainers: [{name: debug, image: a, targetContainerName: main}]}}
  - merge: pods/a/ephemeralcontainers
    dryRun: true
    at: /spec
    each:
      - ephemeralContainers: null
      - ephemeralContainers: [{name: debug, image: other}]
      - ephemeralContainers:
          - {name: debug, image: a, targetContainerName: main}
          - {name: main, image: " a", targetContainerName: debug, ports: [{containerPort: 1}], resources: {limits: {cpu: "1"}}, lifecycle: {}, restartPolicy: Always, volumeMounts: [{name: a, mountPath: /a, subPath: a}]}

  - post: pods/a/binding
    body: *binding
    each: [{target: {name: null}}, {target: {kind: Pod}}, {metadata: {name: b}}, {metadata: {uid: other}}, {metadata: {annotations: {a: b}}}, {}]
  - {post: pods/gated/binding, body: *binding, with: {metadata: {name: gated}}}
  - {post: pods/absent/binding, body: *binding, with: {metadata: {name: absent}}}
  - get: pods/a

  - merge: pods/a/status
    body:
      status:
        observedGeneration: 1
        conditions: [{type: Ready, status: "False", observedGeneration: 1}]
        podIP: 10.0.0.1
        containerStatuses: [{name: main, state: *ended}]
        initContainerStatuses: [{name: setup, state: {terminated: {exitCode: 1}}}, {name: sidecar, state: *ended}]
        ephemeralContainerStatuses: [{name: debug, state: *ended}]
  - merge: pods/a/status
    dryRun: true
    ignore: [/body/spec, /body/metadata, "/body/status/*Statuses"]
    at: /status
    each:
      - {observedGeneration: null, qosClass: null, conditions: [{type: Ready, status: "True"}]}
      - {observedGeneration: -1, conditions: [{type: "-", status: Maybe, observedGeneration: -1}]}
      - {qosClass: Guaranteed, nominatedNodeName: A, phase: Odd}
      - {podIP: 10.0.0.2}
      - {podIP: null, podIPs: [{ip: "::1"}, {ip: 010.0.0.1}]}
      - {podIP: a}
      - {podIPs: [{ip: 10.0.0.1}, {ip: 10.0.0.2}]}
      - {podIPs: [{ip: 10.0.0.1}, {ip: a}]}
      - {hostIP: 10.0.0.1, hostIPs: [{ip: 10.0.0.2}]}
      - {containerStatuses: [{name: main, state: {running: {}}}]}
      - {initContainerStatuses: [{name: setup}, {name: sidecar}]}
      - {ephemeralContainerStatuses: [{name: debug, user: {linux: {uid: -1, gid: -1}}}]}
      - {resourceClaimStatuses: [{name: a, resourceClaimName: A}, {name: a}]}
      - {extendedResourceClaimStatus: {resourceClaimName: a}}
  - name: without a dry run, the spec is read only as far as needed
    merge: pods/a/status
    compare: errors
    each:
      - status: {containerStatuses: [{name: main}]}
      - metadata: {annotations: {kubernetes.io/config.mirror: a}}
      - status: {initContainerStatuses: [{name: setup}, {name: sidecar}], containerStatuses: [{name: main, state: *ended}, {name: other, state: {running: {}}}]}
  - {strategic: pods/a/resize, body: {spec: {containers: [{name: main, resources: {requests: {cpu: "3"}}}]}}}
known:
  - requests: "* /spec/nodeSelector/a removed"
    reason: The sandbox drops an empty map as it decodes, so the message shows null for {}.
  - {requests: "post pods/a/binding *uid*", reason: The real message quotes the key in etcd.}
