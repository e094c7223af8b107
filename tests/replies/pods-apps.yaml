# The kinds that keep pods running.
define:
  - &selector {matchLabels: {app: web}}
  - &template {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: "web:1"}]}}
  - &skip [/metadata, /spec/template/spec/containers/0, /spec/template/metadata/labels/app, /spec/selector/matchLabels/app]
  - &odd_pods
    - {spec: {restartPolicy: Never, activeDeadlineSeconds: 1, containers: [{name: a, image: a}]}, metadata: {labels: {app: web}}}
    - {spec: {hostname: A, nodeSelector: {beta.kubernetes.io/os: linux}, containers: [{name: a, image: a}]}, metadata: {labels: {app: web}}}
    - {spec: {nodeSelector: {beta.kubernetes.io/os: linux}, containers: [{name: a, image: a}]}, metadata: {labels: {app: web}}}
  - &claim {metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
steps:
  - probe:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: a.b}
      spec:
        replicas: 1
        minReadySeconds: 1
        revisionHistoryLimit: 1
        progressDeadlineSeconds: 2
        strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 50%}}
        selector: *selector
        template: *template
      status: {replicas: 2, updatedReplicas: 2, readyReplicas: 1, availableReplicas: 1, collisionCount: 1, terminatingReplicas: 1}
    skip: *skip
    values: {/spec/template: *odd_pods, /spec/strategy/type: [Recreate], "*/rollingUpdate/*": ["1", a]}
  - merge: apps/deployments/a.b/scale
    each: [{spec: {replicas: -1}}, {spec: {replicas: 3}}, {metadata: {labels: {"-": a}}}, {spec: null}]
  - put: apps/deployments/a.b/scale
    body: {apiVersion: autoscaling/v1, kind: Scale, metadata: {name: a.b}, spec: {replicas: 2}}
    each: [{}, {spec: {replicas: -1}}, {metadata: {resourceVersion: "1"}}, {metadata: {uid: other}}]
  - probe:
      apiVersion: apps/v1
      kind: ReplicaSet
      metadata: {name: a}
      spec: {replicas: 1, selector: {matchExpressions: [{key: app, operator: In, values: [web]}]}, template: *template}
      status: {replicas: 1, fullyLabeledReplicas: 1, readyReplicas: 1}
    skip: [/metadata, /spec/template]
  - probe:
      apiVersion: v1
      kind: ReplicationController
      metadata: {name: a}
      spec: {replicas: 1, minReadySeconds: 1, selector: {app: web}, template: *template}
      status: {replicas: 1, readyReplicas: 1, availableReplicas: 1}
    skip: *skip
    values: {/spec/template: *odd_pods}
  - {merge: replicationcontrollers/a/scale, each: [{spec: {replicas: -1}}, {spec: {replicas: 3}}]}
  - probe:
      apiVersion: apps/v1
      kind: DaemonSet
      metadata: {name: a}
      spec:
        revisionHistoryLimit: 1
        updateStrategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 50%, maxUnavailable: 0}}
        selector: *selector
        template: *template
      status: {numberReady: 1, collisionCount: 1}
    skip: *skip
    values: {/spec/template: *odd_pods, "*/type": [OnDelete]}
  - probe:
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: a}
      spec:
        serviceName: web
        podManagementPolicy: Parallel
        revisionHistoryLimit: 1
        ordinals: {start: 1}
        persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}
        updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1, maxUnavailable: 2}}
        selector: *selector
        template: *template
        volumeClaimTemplates: [*claim]
      status: {replicas: 1, currentReplicas: 1, readyReplicas: 1, availableReplicas: 1}
    skip: [/metadata, /spec/template/*, /spec/selector/matchLabels/app, "*/spec/resources/*", "*/accessModes/0"]
    values:
      "*/type": [OnDelete]
      "*/spec/resources": [{requests: {storage: 100m}}]
      /spec/template:
        - {metadata: {labels: {app: web}}, spec: {hostname: A, restartPolicy: Never, activeDeadlineSeconds: 1, volumes: [{name: B}], containers: [{name: a, volumeMounts: [{name: data, mountPath: /a}, {name: b, mountPath: /b}]}]}}
  - probe: {apiVersion: apps/v1, kind: ControllerRevision, metadata: {name: a}, revision: 1, data: {a: true}}
    skip: [/metadata]
    values: {/data: [[], a]}
known:
  - requests: "* /spec/template/metadata/labels={}"
    reason: The sandbox drops an empty map as it decodes, so the message shows null for {}.
  - requests: "probe ReplicationController a update /spec/template=*\"image\":\"a\",\"name\":\"a\"}],\"nodeSelector*"
    reason: The real server warns of the old template by mistake.
  - {requests: "*/scale {?metadata?:{?uid*", reason: The real message quotes the key in etcd.}
