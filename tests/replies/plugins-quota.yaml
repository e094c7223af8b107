define:
  - &quota {apiVersion: v1, kind: ResourceQuota, metadata: {name: q}}
  - &pod
    apiVersion: v1
    kind: Pod
    metadata: {name: p}
    spec: {automountServiceAccountToken: false, containers: [{name: a, image: a, resources: {}}]}
  - &claim
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: c}
    spec: {accessModes: [ReadWriteOnce], storageClassName: gold, resources: {requests: {storage: 2Gi}}}
  - &service {apiVersion: v1, kind: Service, metadata: {name: s}, spec: {ports: [{name: a, port: 1}, {name: b, port: 2}]}}
  - &hard
    requests.cpu: "1"
    limits.memory: 1Gi
    hugepages-2Mi: 4Mi
    requests.example.com/gpu: "1"
    limits.example.com/fpga: "0"
    requests.storage: 5Gi
    gold.storageclass.storage.k8s.io/requests.storage: 3Gi
    gold.storageclass.storage.k8s.io/persistentvolumeclaims: "1"
    services.nodeports: "3"
    services.loadbalancers: "0"
    secrets: "1"
    count/serviceaccounts: "0"
    count/leases.coordination.k8s.io: "0"
    count/events: "0"
    gpu.deviceclass.resource.k8s.io/devices: "2"
  - &unused
    requests.cpu: "0"
    limits.memory: "0"
    hugepages-2Mi: "0"
    requests.example.com/gpu: "0"
    requests.storage: "0"
    gold.storageclass.storage.k8s.io/requests.storage: "0"
    gold.storageclass.storage.k8s.io/persistentvolumeclaims: "0"
    services.nodeports: "0"
    services.loadbalancers: "0"
    secrets: "0"
    count/serviceaccounts: "0"
    count/leases.coordination.k8s.io: "0"
    count/events: "0"
    gpu.deviceclass.resource.k8s.io/devices: "0"
steps:
  - {create: *quota, compare: code, with: {spec: {hard: *hard}}}
  - {merge: resourcequotas/q/status, compare: code, body: {status: {hard: *hard}}}
  - {create: *service, pause: 0.5}
  - {merge: resourcequotas/q/status, compare: code, body: {status: {used: *unused}}}
  - {create: *pod, pause: 0.5, with: {spec: {initContainers: [{name: i, image: a}]}}}
  - create: *pod
    compare: errors
    at: /spec/containers/0/resources
    each:
      - {requests: {cpu: "2"}, limits: {memory: 2Gi}}
      - {requests: {cpu: 100m}, limits: {memory: 1Mi, hugepages-2Mi: 6Mi, example.com/gpu: "2"}}
      - {requests: {cpu: 600m}, limits: {memory: 512Mi, example.com/fpga: "1"}}
  - strategic: pods/p/resize
    compare: errors
    each:
      - {spec: {containers: [{name: a, resources: {requests: {cpu: 1100m}}}]}}
      - {spec: {containers: [{name: a, resources: {requests: {cpu: 700m}}}]}}
  - create: *claim
    compare: errors
    each:
      - {}
      - {metadata: {name: d}}
      - {metadata: {name: d}, spec: {storageClassName: tin}}
      - {metadata: {name: e}, spec: {storageClassName: tin}}
  - {create: {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: gold}, provisioner: example.com/p, allowVolumeExpansion: true}, compare: code}
  - {merge: persistentvolumeclaims/c/status, compare: code, body: {status: {phase: Bound}}}
  - merge: persistentvolumeclaims/c
    pause: 0.5
    compare: errors
    each: [{spec: {resources: {requests: {storage: 4Gi}}}}, {spec: {resources: {requests: {storage: 3Gi}}}}]
  - create: *service
    compare: errors
    each: [{spec: {type: LoadBalancer}}, {spec: {type: NodePort}}, {metadata: {name: t}}]
  - {merge: services/t, body: {spec: {type: NodePort}}}
  - create: {apiVersion: v1, kind: Secret, metadata: {name: a}}
    compare: errors
    each: [{}, {metadata: {name: b}}]
  - create: {apiVersion: v1, kind: ServiceAccount, metadata: {name: a}}
  - create: {apiVersion: coordination.k8s.io/v1, kind: Lease, metadata: {name: a}}
  - {create: {apiVersion: v1, kind: Event, metadata: {name: a}, involvedObject: {namespace: lab}}, compare: errors}
  - create: {apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: a}, spec: {devices: {}}}
    compare: errors
    at: /spec/devices
    each:
      - {requests: [{name: r, exactly: {deviceClassName: gpu, allocationMode: All}}]}
      - {requests: [{name: r, firstAvailable: [{name: a, deviceClassName: gpu, allocationMode: ExactCount, count: 2}, {name: b, deviceClassName: gpu, allocationMode: ExactCount, count: 1}]}]}
  - {get: resourcequotas/q}
  - {delete: resourcequotas/q, compare: code}

  # Scopes
  - {create: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1}, compare: code}
  - create: *quota
    compare: code
    each:
      - {metadata: {name: ending}, spec: {scopes: [Terminating]}}
      - {metadata: {name: high}, spec: {scopeSelector: {matchExpressions: [{scopeName: PriorityClass, operator: In, values: [high]}]}}}
      - {metadata: {name: far}, spec: {scopes: [CrossNamespacePodAffinity]}}
      - {metadata: {name: fast}, spec: {scopeSelector: {matchExpressions: [{scopeName: VolumeAttributesClass, operator: NotIn, values: [slow]}]}}}
  - {merge: resourcequotas/ending/status, compare: code, body: &full {status: {hard: {pods: "0", count/secrets: "0"}, used: {pods: "0", count/secrets: "0"}}}}
  - {merge: resourcequotas/high/status, compare: code, body: *full}
  - {merge: resourcequotas/far/status, compare: code, body: *full}
  - {merge: resourcequotas/fast/status, compare: code, body: {status: {hard: {count/pods: "0", persistentvolumeclaims: "0"}, used: {count/pods: "0", persistentvolumeclaims: "0"}}}}
  - create: *pod
    pause: 0.5
    compare: errors
    with: {metadata: {name: scoped}}
    each:
      - {spec: {activeDeadlineSeconds: 5}}
      - {spec: {priorityClassName: high}}
      - {spec: {affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: k, namespaces: [other], labelSelector: {}}]}}}}
      - {}
  - {merge: pods/scoped, body: {spec: {activeDeadlineSeconds: 5}}}
  - {create: {apiVersion: v1, kind: Secret, metadata: {name: unscoped}}, compare: errors}
  - create: *claim
    compare: errors
    with: {metadata: {name: scoped}}
    each: [{}, {spec: {volumeAttributesClassName: slow}}]
