define:
  - &pod
    apiVersion: v1
    kind: Pod
    metadata: {name: p}
    spec: {automountServiceAccountToken: false, tolerations: [{operator: Exists}], containers: [{name: a, image: a}]}
  - &claim
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: c}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}
steps:
  - create:
      apiVersion: v1
      kind: LimitRange
      metadata: {name: range}
      spec:
        limits:
          - {type: Container, min: {cpu: 100m}, max: {cpu: "2"}, default: {cpu: "1", memory: 1Gi}, defaultRequest: {cpu: 500m}, maxLimitRequestRatio: {cpu: "4"}}
          - {type: Pod, max: {memory: 2Gi}}
          - {type: PersistentVolumeClaim, min: {storage: 1Gi}, max: {storage: 5Gi}}
    compare: code
  - create: *pod
    pause: 0.5
    dryRun: true
    at: /spec
    each:
      - {initContainers: [{name: i, image: a, resources: {limits: {cpu: 200m}}}]}
      - {containers: [{name: a, image: a, resources: {requests: {cpu: 50m}}}]}
      - {containers: [{name: a, image: a, resources: {requests: {cpu: "0"}}}]}
      - {containers: [{name: a, image: a, resources: {requests: {cpu: 300m}, limits: {cpu: "2"}}}]}
      - {containers: [{name: a, image: a, resources: {limits: {cpu: "3"}}}, {name: b, image: a, resources: {limits: {cpu: "3"}}}]}
      - {containers: [{name: a, image: a}, {name: b, image: a}, {name: c, image: a}]}
      - {containers: [{name: a, image: a}, {name: b, image: a}], initContainers: [{name: i, image: a, restartPolicy: Always}]}
      - {resources: {limits: {memory: 3Gi}}}
  - {create: *pod, compare: code}
  - strategic: pods/p/resize
    compare: errors
    each:
      - {spec: {containers: [{name: a, resources: {limits: {cpu: "2"}}}]}}
      - {spec: {containers: [{name: a, resources: {requests: {cpu: "2"}, limits: {cpu: "3"}}}]}}
  - create: *claim
    compare: errors
    at: /spec/resources/requests
    each: [{storage: 500Mi}, {storage: 6Gi}, {}]
  - {merge: persistentvolumeclaims/c/status, compare: code, body: {status: {phase: Bound}}}
  - {merge: persistentvolumeclaims/c, body: {spec: {resources: {requests: {storage: 6Gi}}}}}
  - merge: limitranges/range
    compare: code
    body: {spec: {limits: [{type: Pod, min: {cpu: "1"}, max: {memory: 1Gi}, maxLimitRequestRatio: {cpu: "2"}}]}}
  - create: *pod
    pause: 0.5
    compare: errors
    dryRun: true
    with: {metadata: {name: q}}
    each: [{}, {spec: {containers: [{name: a, image: a, resources: {requests: {cpu: "1"}}}]}}]
