define:
  - &claim {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}}
  - &volume {apiVersion: v1, kind: PersistentVolume, metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}}}
  - &affinity {required: {nodeSelectorTerms: [{matchExpressions: [{key: beta.kubernetes.io/os, operator: Exists}]}]}}
steps:
  - probe: *claim
    with:
      spec: {storageClassName: fast, volumeMode: Block, volumeName: a, dataSource: {kind: PersistentVolumeClaim, name: b}}
      status: {phase: Bound, capacity: {storage: 1Gi}, allocatedResources: {storage: 1Gi}, allocatedResourceStatuses: {storage: NodeResizePending}}
    skip: [/metadata]
    values: {"*/storage": [1500m]}
  - merge: persistentvolumeclaims/a
    name: a bound claim
    dryRun: true
    compare: errors
    each:
      - {spec: {resources: {requests: {storage: 1536Mi}}}}
      - {spec: {resources: {requests: {storage: 1Gi}}}}
      - {spec: {volumeAttributesClassName: a}}
      - {metadata: {annotations: {volume.beta.kubernetes.io/storage-class: a}}}
  - create: *claim
    dryRun: true
    with: {metadata: {name: b}}
    each:
      - {spec: null}
      - {metadata: {annotations: {volume.beta.kubernetes.io/storage-class: a}}}
      - {spec: {accessModes: [ReadWriteOncePod, ReadWriteOnce], selector: {matchLabels: {a: "-"}}, volumeAttributesClassName: A}}
      - {spec: {dataSourceRef: {apiGroup: example.com, kind: Backup, name: a}}}
      - {spec: {dataSourceRef: {apiGroup: example.com, kind: Backup, name: a, namespace: b}}}
      - {spec: {dataSourceRef: {kind: Backup, name: a}, dataSource: {kind: PersistentVolumeClaim, name: a}}}
  - {create: *claim, with: {metadata: {name: b}}}
  - {merge: persistentvolumeclaims/b, body: {spec: {storageClassName: fast, volumeName: b}}}
  - delete: persistentvolumeclaims/b
  - probe: *volume
    with:
      spec:
        csi: {driver: example.com, volumeHandle: a, nodePublishSecretRef: {name: a, namespace: a}}
        persistentVolumeReclaimPolicy: Delete
        volumeMode: Block
        volumeAttributesClassName: a
        nodeAffinity: *affinity
      status: {phase: Available}
    skip: [/metadata, "*/nodeSelectorTerms/0"]
  - merge: /api/v1/persistentvolumes/a
    body: {spec: {nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: kubernetes.io/os, operator: Exists}]}]}}}}
  - create: *volume
    dryRun: true
    with: {metadata: {name: b}}
    each:
      - {spec: {hostPath: {path: /}, persistentVolumeReclaimPolicy: Recycle}}
      - {spec: {hostPath: {path: /a}, persistentVolumeReclaimPolicy: Recycle}}
      - {spec: {hostPath: {path: /a}, nfs: {server: a, path: /a}}, metadata: {annotations: {volume.beta.kubernetes.io/mount-options: ro}}}
      - {spec: {nfs: {path: a}}}
      - {spec: {local: {path: /a/..}}}
      - {spec: {gcePersistentDisk: {}}}
      - {spec: {rbd: {monitors: [a], image: a}}}
      - {spec: {azureDisk: {diskName: a, diskURI: "https://a"}}}
      - {spec: {cinder: {volumeID: a, secretRef: {}}}}
      - {spec: {iscsi: {targetPortal: a, iqn: iqn.a, lun: 256, secretRef: {}}}}
      - {spec: {iscsi: {targetPortal: "${a*70}", iqn: "iqn.2001-04.com.example:a", initiatorName: "iqn.2001-04.com.example:b"}}}
  - probe:
      apiVersion: storage.k8s.io/v1
      kind: StorageClass
      metadata: {name: a}
      provisioner: example.com/disk
      parameters: {a: b}
      reclaimPolicy: Retain
      volumeBindingMode: WaitForFirstConsumer
      allowedTopologies: [{matchLabelExpressions: [{key: beta.kubernetes.io/os, values: [a]}]}]
    skip: [/metadata, "*/values/0", /parameters/a]
  - probe: {apiVersion: storage.k8s.io/v1, kind: VolumeAttributesClass, metadata: {name: a}, driverName: example.com, parameters: {a: b}}
    skip: [/metadata, /parameters/a]
  - probe:
      apiVersion: storage.k8s.io/v1
      kind: CSIDriver
      metadata: {name: example.com}
      spec: {attachRequired: false, fsGroupPolicy: File, volumeLifecycleModes: [Ephemeral], tokenRequests: [{expirationSeconds: 600}]}
  - probe:
      apiVersion: storage.k8s.io/v1
      kind: CSINode
      metadata: {name: a}
      spec: {drivers: [{name: example.com, nodeID: a, topologyKeys: [zone], allocatable: {count: 1}}]}
    skip: [/metadata]
  - probe: {apiVersion: storage.k8s.io/v1, kind: CSIStorageCapacity, metadata: {name: a}, storageClassName: a, capacity: 1Gi, nodeTopology: {matchLabels: {beta.kubernetes.io/os: a}}}
    skip: [/metadata, "*/matchLabels/*"]
  - probe: &attachment
      apiVersion: storage.k8s.io/v1
      kind: VolumeAttachment
      metadata: {name: a}
      spec: {attacher: example.com, nodeName: a, source: {persistentVolumeName: a}}
      status: {attached: true, attachError: {message: a}}
    skip: [/metadata]
    values: {"*/message": ["${a*1025}"]}
  - create: *attachment
    with: {spec: {source: {persistentVolumeName: null, inlineVolumeSpec: {capacity: {storage: 1Gi}, volumeMode: Block, persistentVolumeReclaimPolicy: Delete}}}}
known:
  - {requests: "probe PersistentVolume a * /spec/capacity/storage removed", reason: &empty "Decoding drops an empty map, so the message shows null for {}."}
  - {requests: "probe PersistentVolume a create /spec/capacity={}", reason: *empty}
