# A pod's volumes, and how containers use them.
define:
  - &template
    apiVersion: v1
    kind: PodTemplate
    metadata: {name: a}
    template: {spec: {containers: [{name: main, image: "web:1"}]}}
  - &pod
    apiVersion: v1
    kind: Pod
    metadata: {name: a}
    spec: {serviceAccountName: default, automountServiceAccountToken: false, containers: [{name: main, image: "web:1"}]}
steps:
  - probe: *template
    modes: [create]
    under: ["*/volumeMounts", "*/volumeDevices", "*/volumes/0/name"]
    at: /template/spec
    with:
      volumes: [{name: data}, {name: disk, persistentVolumeClaim: {claimName: disk}}]
      containers:
        - name: main
          image: web:1
          volumeMounts: [{name: data, mountPath: /data, subPath: a, readOnly: true, mountPropagation: None, recursiveReadOnly: Enabled}]
          volumeDevices: [{name: disk, devicePath: /dev/disk}]
    values:
      "*/name": [data, disk]
      "*/*Path": [/data, /dev/disk, ../up]
      "*/mountPropagation": [Bidirectional]
      "*/volumeMounts/0": [{name: data, mountPath: /a, subPath: a, subPathExpr: /b}]
  - probe: *template
    modes: [create]
    under: ["*/volumes/*/secret", "*/volumes/*/downwardAPI", "*/volumes/*/hostPath", "*/volumes/*/emptyDir", "*/volumes/*/csi"]
    at: /template/spec
    with:
      volumes:
        - {name: a, secret: {secretName: s, defaultMode: 511, items: [{key: k, path: p, mode: 256}]}}
        - {name: b, downwardAPI: {items: [{path: p, fieldRef: {fieldPath: metadata.labels}}]}}
        - {name: c, hostPath: {path: /a, type: File}}
        - {name: d, emptyDir: {sizeLimit: 1Gi}}
        - {name: e, csi: {driver: Example.com, nodePublishSecretRef: {name: s}}}
    values:
      "*/path": [/a, ../a, ..a]
      "*/downwardAPI/items/0": [{path: p, resourceFieldRef: {resource: limits.cpu}}, {path: p, fieldRef: {fieldPath: spec.nodeName}, resourceFieldRef: {}}]
  - probe: *template
    modes: [create]
    under: ["*/projected"]
    at: /template/spec
    with:
      volumes:
        - name: a
          projected:
            sources:
              - configMap: {name: m, items: [{key: k, path: a/b}]}
              - serviceAccountToken: {path: token, expirationSeconds: 600}
    values:
      "*/Token/path": [a]
      "*/expirationSeconds": [599, 4294967297]
      "*/sources/1": [{secret: {name: s, items: [{key: k, path: a/}]}}, {secret: {name: s}, configMap: {name: m}}, {downwardAPI: {items: [{path: a/b}]}}]
  - create: *template
    dryRun: true
    compare: errors
    at: /template/spec
    each:
      - volumes:
          - {name: a, awsElasticBlockStore: {partition: 256}}
          - {name: b, azureDisk: {cachingMode: x, kind: x}}
          - {name: c, azureFile: {}}
          - {name: d, cephfs: {}}
          - {name: e, cinder: {secretRef: {}}}
          - {name: f, configMap: {}}
          - {name: g, ephemeral: {}}
          - {name: h, fc: {}}
          - {name: i, flexVolume: {options: {k8s.io/a: b}}}
          - {name: j, flocker: {}}
          - {name: k, gcePersistentDisk: {partition: -1}}
          - {name: l, gitRepo: {directory: ../a}}
          - {name: m, glusterfs: {}}
          - {name: "n", iscsi: {lun: 256, chapAuthSession: true, initiatorName: a}}
          - {name: o, nfs: {}}
          - {name: p, persistentVolumeClaim: {}}
          - {name: q, photonPersistentDisk: {}}
          - {name: r, portworxVolume: {}}
          - {name: s, quobyte: {}}
          - {name: t, rbd: {}}
          - {name: u, scaleIO: {}}
          - {name: v, storageos: {volumeNamespace: A, secretRef: {}}}
          - {name: w, vsphereVolume: {}}
      - volumes:
          - {name: a, azureDisk: {diskName: a, diskURI: a, kind: Managed}}
          - {name: b, fc: {targetWWNs: [a], wwids: [a]}}
          - {name: c, flocker: {datasetName: a/b, datasetUUID: a}}
          - {name: d, iscsi: {targetPortal: "${a*62}", iqn: iqn.a, initiatorName: eui.a}}
          - {name: e, quobyte: {registry: a, volume: a}}
          - {name: f, emptyDir: {}, cephfs: {}, downwardAPI: {}, gcePersistentDisk: {}}
      - volumes: [{name: a, configMap: {name: m, items: [{key: a, path: a/b}, {key: a, path: a}, {key: a, path: a-b}, {key: a, path: a/b/}]}}]
      - volumes: [{name: a, ephemeral: {volumeClaimTemplate: {metadata: {name: a, uid: a, labels: {"-": a}}, spec: {}}}}]
      - volumes: [{name: a, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 100m}}}}}}]
  - name: the defaults and deprecations of in-tree sources
    create: *template
    dryRun: true
    at: /template/spec
    with:
      volumes:
        - {name: a, azureDisk: {diskName: a, diskURI: "https://a"}}
        - {name: b, cephfs: {monitors: [a]}}
        - {name: c, flocker: {datasetName: a}}
        - {name: d, gitRepo: {repository: a}}
        - {name: e, glusterfs: {endpoints: a, path: a}}
        - {name: f, iscsi: {targetPortal: a, iqn: "iqn.2001-04.com.example:disk"}}
        - {name: g, photonPersistentDisk: {pdID: a}}
        - {name: h, quobyte: {registry: "a:1,[::1]:2", volume: a}}
        - {name: i, rbd: {monitors: [a], image: a}}
        - {name: j, scaleIO: {gateway: a, system: a, volumeName: a}}
        - {name: k, storageos: {volumeName: a}}
  - create: *pod
    dryRun: true
    compare: errors
    with:
      metadata: {name: "${a*250}"}
      spec:
        volumes:
          - {name: scratch, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}
          - {name: b, persistentVolumeClaim: {claimName: "${a*250}-scratch"}}
