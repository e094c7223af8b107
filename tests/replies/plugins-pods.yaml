define:
  - &pod
    apiVersion: v1
    kind: Pod
    metadata: {name: p}
    spec: {automountServiceAccountToken: false, containers: [{name: a, image: a}]}
  - &account {apiVersion: v1, kind: ServiceAccount, metadata: {name: robot}, imagePullSecrets: [{name: registry}]}
  - &priority {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 1000}
  - &runtime {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: bare}, handler: h}
steps:
  # NamespaceLifecycle
  - {create: *pod, with: {metadata: {namespace: absent}}}
  - {delete: /api/v1/namespaces/kube-system}
  - {create: {apiVersion: v1, kind: Namespace, metadata: {name: leaving}}, compare: code}
  - {delete: /api/v1/namespaces/leaving, compare: code}
  - {create: *pod, pause: 0.5, with: {metadata: {namespace: leaving, name: null, generateName: web-}}}

  # ServiceAccount
  - create: *account
    compare: code
    each:
      - {}
      - {metadata: {name: quiet}, automountServiceAccountToken: false}
      - {metadata: {name: strict, annotations: {kubernetes.io/enforce-mountable-secrets: "true"}}, secrets: [{name: listed}]}
  - create: *pod
    dryRun: true
    at: /spec
    each:
      - {automountServiceAccountToken: null, initContainers: [{name: i, image: a}]}
      - {serviceAccountName: absent}
      - {serviceAccount: robot}
      - {serviceAccountName: robot, imagePullSecrets: [{name: own}]}
      - {serviceAccountName: quiet, automountServiceAccountToken: null}
      - {serviceAccountName: quiet, automountServiceAccountToken: true, volumes: [{name: kube-api-access-own, emptyDir: {}}]}
      - automountServiceAccountToken: true
        volumes: [{name: v, emptyDir: {}}]
        containers: [{name: a, image: a, volumeMounts: [{name: v, mountPath: /var/run/secrets/kubernetes.io/serviceaccount}]}]
      - {serviceAccountName: strict, volumes: [{name: v, secret: {secretName: listed}}]}
      - {serviceAccountName: strict, volumes: [{name: v, secret: {secretName: other}}]}
      - {serviceAccountName: strict, imagePullSecrets: [{name: registry}, {name: other}]}
      - {serviceAccountName: strict, initContainers: [{name: i, image: a, envFrom: [{secretRef: {name: other}}]}]}
      - {serviceAccountName: strict, containers: [{name: a, image: a, env: [{name: E, valueFrom: {secretKeyRef: {name: other, key: k}}}]}]}
  - create: *pod
    dryRun: true
    with: {metadata: {annotations: {kubernetes.io/config.mirror: x}}, spec: {nodeName: node, automountServiceAccountToken: null}}
    each:
      - {}
      - {spec: {serviceAccountName: robot}}
      - {spec: {volumes: [{name: v, secret: {secretName: s}}]}}
      - {spec: {volumes: [{name: v, projected: {sources: [{serviceAccountToken: {path: t}}]}}]}}
  - {create: *pod, compare: code, with: {metadata: {name: stored}, spec: {serviceAccountName: strict}}}
  - strategic: pods/stored/ephemeralcontainers
    body: {spec: {ephemeralContainers: [{name: debug, image: a, envFrom: [{secretRef: {name: other}}]}]}}

  # Priority
  - {get: /apis/scheduling.k8s.io/v1/priorityclasses/system-node-critical}
  - {get: /apis/scheduling.k8s.io/v1/priorityclasses/system-cluster-critical}
  - {create: *priority, compare: code, each: [{}, {metadata: {name: usual}, value: 5, globalDefault: true, preemptionPolicy: Never}]}
  - {create: *priority, pause: 0.5, with: {metadata: {name: second}, globalDefault: true}}
  - {merge: /apis/scheduling.k8s.io/v1/priorityclasses/high, body: {globalDefault: true}}
  - {merge: /apis/scheduling.k8s.io/v1/priorityclasses/usual, compare: errors, body: {description: still the default}}
  - create: *pod
    dryRun: true
    at: /spec
    each:
      - {}
      - {priorityClassName: high, priority: 1000}
      - {priorityClassName: system-node-critical}
      - {priorityClassName: absent}
      - {priority: 7}
      - {priorityClassName: high, preemptionPolicy: Never}
  - {merge: pods/stored, body: {spec: {priority: null, preemptionPolicy: null}}}

  # DefaultTolerationSeconds and RuntimeClass
  - create: *runtime
    compare: code
    each:
      - {}
      - metadata: {name: heavy}
        overhead: {podFixed: {cpu: "1"}}
        scheduling:
          nodeSelector: {runtime: heavy}
          tolerations: [{key: heavy, operator: Exists}, {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute}]
  - create: *pod
    dryRun: true
    pause: 0.5
    at: /spec
    each:
      - {tolerations: [{operator: Exists}]}
      - {tolerations: [{key: node.kubernetes.io/not-ready, operator: Exists, effect: NoSchedule}]}
      - {runtimeClassName: absent}
      - {runtimeClassName: bare, overhead: {cpu: "1"}}
      - {overhead: {cpu: "1"}}
      - {runtimeClassName: heavy, nodeSelector: {disk: fast}, tolerations: [{key: heavy, operator: Equal, value: v}]}
      - {runtimeClassName: heavy, overhead: {cpu: 1000m}}
      - {runtimeClassName: heavy, overhead: {cpu: "2"}}
      - {runtimeClassName: heavy, nodeSelector: {runtime: light}}

  # TaintNodesByCondition
  - create: {apiVersion: v1, kind: Node, metadata: {name: node}}
    dryRun: true
    ignore: [/body/status]
    each: [{}, {spec: {taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule, value: own}]}}]
