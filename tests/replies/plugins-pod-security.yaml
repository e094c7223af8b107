define:
  - &namespace {apiVersion: v1, kind: Namespace, metadata: {name: checked, labels: {}}}
  - &pod
    apiVersion: v1
    kind: Pod
    metadata: {name: p}
    spec: &plain {automountServiceAccountToken: false, containers: [{name: a, image: a}]}
  - &safe {allowPrivilegeEscalation: false, runAsNonRoot: true, capabilities: {drop: [ALL]}, seccompProfile: {type: RuntimeDefault}}
  - &worst
    metadata:
      annotations: {container.apparmor.security.beta.kubernetes.io/c: unconfined}
    spec:
      hostPID: true
      hostIPC: true
      securityContext:
        runAsUser: 0
        runAsNonRoot: false
        seccompProfile: {type: Unconfined}
        seLinuxOptions: {type: container_engine_t, role: r}
        sysctls: [{name: net.core.somaxconn, value: "1"}, {name: net.ipv4.tcp_rmem, value: "1"}, {name: net.ipv4.tcp_syncookies, value: "1"}]
      volumes: [{name: h, hostPath: {path: /}}, {name: n1, nfs: {server: s, path: /}}, {name: e, emptyDir: {}}]
      initContainers:
        - {name: z, image: a, securityContext: {privileged: true, capabilities: {add: [SYS_ADMIN, CHOWN]}, seLinuxOptions: {type: spc_t, user: u}}}
      containers:
        - name: c
          image: a
          ports: [{containerPort: 1, hostPort: 9}, {containerPort: 2, hostPort: 10}]
          livenessProbe: {httpGet: {port: 1, host: 127.0.0.1}}
          securityContext: {runAsUser: 0, capabilities: {add: [NET_RAW, NET_BIND_SERVICE], drop: [ALL]}}
        - name: b
          image: a
          lifecycle: {preStop: {httpGet: {port: 1, host: localhost}}}
          securityContext: {seccompProfile: {type: Unconfined}, runAsNonRoot: false}
steps:
  - create: *namespace
    dryRun: true
    at: /metadata/labels
    each:
      - {pod-security.kubernetes.io/enforce: strict}
      - {pod-security.kubernetes.io/warn: "", pod-security.kubernetes.io/audit-version: v1.03}
      - {pod-security.kubernetes.io/enforce-version: v2.0}
      - {pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/enforce-version: v1.99}
  - {create: *pod, compare: errors, each: [{metadata: {name: one}}, {metadata: {name: two}}, {metadata: {name: three}}]}
  - {create: *pod, compare: errors, with: {metadata: {name: host}, spec: {hostPID: true}}}

  - {merge: /api/v1/namespaces/lab, compare: errors, body: {metadata: {labels: {pod-security.kubernetes.io/enforce: bad}}}}
  - {merge: /api/v1/namespaces/lab, compare: errors, pause: 0.5, body: {metadata: {labels: {pod-security.kubernetes.io/enforce: baseline}}}}
  - {create: *pod, compare: errors, pause: 0.5, dryRun: true, with: *worst}
  - create: *pod
    compare: errors
    dryRun: true
    at: /spec
    each:
      - {}
      - {hostNetwork: true}
      - {hostUsers: false, containers: [{name: a, image: a, securityContext: {procMount: Unmasked}}]}
      - {securityContext: {appArmorProfile: {type: Unconfined}}}
      - {hostNetwork: true, securityContext: {windowsOptions: {hostProcess: true}}}
      - {containers: [{name: a, image: a, ports: [{containerPort: 1, hostPort: 1}], startupProbe: {tcpSocket: {port: 1, host: localhost}}}]}
  - {create: *pod, compare: errors, dryRun: true, with: {metadata: {name: null, generateName: g-}, spec: {hostPID: true}}, ignore: [/message, /details/name]}
  - {merge: pods/host, compare: errors, body: {metadata: {labels: {only: metadata}}}}
  - {strategic: pods/host, compare: errors, body: {spec: {containers: [{name: a, image: b}]}}}
  - strategic: pods/one/ephemeralcontainers
    compare: errors
    body: {spec: {ephemeralContainers: [{name: debug, image: a, securityContext: {privileged: true}}]}}

  - {merge: /api/v1/namespaces/lab, compare: errors, body: {metadata: {labels: {pod-security.kubernetes.io/warn: restricted}}}}
  - {create: *pod, compare: errors, pause: 0.5, dryRun: true}
  - {merge: /api/v1/namespaces/lab, compare: errors, body: {metadata: {labels: {pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/warn: null}}}}
  - {create: *pod, compare: errors, pause: 0.5, dryRun: true, with: *worst}
  - create: *pod
    compare: errors
    dryRun: true
    at: /spec
    each:
      - {}
      - {os: {name: windows}}
      - {containers: [{name: a, image: a, securityContext: *safe}]}
      - {volumes: [{name: h, hostPath: {path: /}}], containers: [{name: a, image: a, securityContext: *safe}]}
      - {securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}}
  - create:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: d}
      spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: *plain}}
    compare: errors
  - {merge: apps/deployments/d, compare: errors, body: {spec: {replicas: 2}}}
  - {merge: apps/deployments/d/scale, compare: errors, body: {spec: {replicas: 3}}}
  - create:
      apiVersion: batch/v1
      kind: CronJob
      metadata: {name: c}
      spec: {schedule: "@daily", jobTemplate: {spec: {template: {spec: {<<: *plain, restartPolicy: Never}}}}}
    compare: errors
  - {create: {apiVersion: v1, kind: PodTemplate, metadata: {name: t}, template: {spec: *plain}}, compare: errors}

  - {merge: /api/v1/namespaces/lab, compare: errors, body: {metadata: {labels: {pod-security.kubernetes.io/enforce-version: v1.21}}}}
  - {create: *pod, compare: errors, pause: 0.5, dryRun: true, with: *worst}
  - {merge: /api/v1/namespaces/lab, compare: errors, body: {metadata: {labels: {pod-security.kubernetes.io/enforce-version: v1.7}}}}
  - {create: *pod, compare: errors, pause: 0.5, dryRun: true, with: *worst}
  - create: *pod
    compare: errors
    dryRun: true
    with: {metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: unconfined}}}
    ignore: [/warnings]
