define:
  - &claim
    apiVersion: v1
    kind: PersistentVolumeClaim
    metadata: {name: c}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}
  - &grow {spec: {resources: {requests: {storage: 3Gi}}}}
  - &ingress {apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: i}, spec: {defaultBackend: {service: {name: s, port: {number: 80}}}}}
steps:
  - {create: *claim, with: {metadata: {name: classless}}}
  - create: {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fixed}, provisioner: example.com/p}
    compare: code
    each:
      - {}
      - {metadata: {name: elastic, annotations: {storageclass.beta.kubernetes.io/is-default-class: "true"}}, allowVolumeExpansion: true}
  - create: *claim
    pause: 0.5
    each:
      - {}
      - {metadata: {name: fixed, finalizers: [example.com/own]}, spec: {storageClassName: fixed}}
      - {metadata: {name: none, finalizers: [kubernetes.io/pvc-protection]}, spec: {storageClassName: ""}}
      - {metadata: {name: legacy, annotations: {volume.beta.kubernetes.io/storage-class: fixed}}}
  - {merge: persistentvolumeclaims/c/status, compare: code, body: {status: {phase: Bound}}}
  - {merge: persistentvolumeclaims/fixed/status, compare: code, body: {status: {phase: Bound}}}
  - {merge: persistentvolumeclaims/c, compare: errors, body: *grow}
  - {merge: persistentvolumeclaims/fixed, body: *grow}
  - create:
      apiVersion: v1
      kind: PersistentVolume
      metadata: {name: v}
      spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, hostPath: {path: /v}}
    ignore: [/body/status, /body/spec]
  - create: {apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, metadata: {name: fast}, driverName: example.com, parameters: {a: b}}

  - create:
      apiVersion: networking.k8s.io/v1
      kind: IngressClass
      metadata: {name: main, annotations: {ingressclass.kubernetes.io/is-default-class: "true"}}
      spec: {controller: example.com/c}
    compare: code
  - create: *ingress
    pause: 0.5
    dryRun: true
    each: [{}, {spec: {ingressClassName: other}}, {metadata: {annotations: {kubernetes.io/ingress.class: old}}}]
