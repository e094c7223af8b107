# A pod's own fields: placement, security, DNS and annotations.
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
  - create: *pod
    dryRun: true
    each:
      - {}
      - {metadata: {name: a.b}}
      - {spec: {schedulingGates: [{name: a}], terminationGracePeriodSeconds: -5}, status: {phase: Running}}
      - {spec: {schedulingGates: [{name: a}], nodeName: a}}
      - metadata: {labels: {a: "1", b: "2"}}
        spec:
          topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule, labelSelector: {}, matchLabelKeys: [a, c]}]
          affinity: {podAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, labelSelector: {}, matchLabelKeys: [a], mismatchLabelKeys: [b]}]}}
      - metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/main: localhost/a}}
  - probe: *template
    modes: [create]
    under: [/template/spec]
    skip: [/template/spec/containers]
    at: /template/spec
    with:
      restartPolicy: Never
      dnsPolicy: None
      dnsConfig: {nameservers: [10.0.0.1], searches: [a_b.example.], options: [{name: ndots}]}
      hostAliases: [{ip: "::1", hostnames: [a]}]
      hostname: a
      serviceAccountName: a
      runtimeClassName: a
      preemptionPolicy: Never
      activeDeadlineSeconds: 1
      readinessGates: [{conditionType: a}]
      schedulingGates: [{name: a}]
      imagePullSecrets: [{name: a}]
      overhead: {memory: 1Mi}
      os: {name: linux}
    values:
      "*/nameservers": [[1.1.1.1, 1.1.1.2, 1.1.1.3, 1.1.1.4], [010.0.0.1, "::FFFF", "::ffff:1.2.3.4"]]
      "*/searches/0": [., "${a*2049}"]
  - probe: *template
    modes: [create]
    under: ["*/nodeSelector", "*/tolerations", "*/topologySpreadConstraints"]
    at: /template/spec
    with:
      nodeSelector: {beta.kubernetes.io/os: linux}
      tolerations: [{key: a, operator: Equal, value: b, effect: NoExecute, tolerationSeconds: 1}]
      topologySpreadConstraints:
        - {maxSkew: 1, minDomains: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule, nodeTaintsPolicy: Honor, labelSelector: {}, matchLabelKeys: [b]}
    values: {"*/operator": [Exists], "*/topologyKey": [failure-domain.beta.kubernetes.io/zone]}
  - probe: *template
    modes: [create]
    under: ["*/affinity/*"]
    at: /template/spec/affinity
    with:
      nodeAffinity:
        requiredDuringSchedulingIgnoredDuringExecution:
          nodeSelectorTerms:
            - matchExpressions: [{key: a, operator: In, values: [b]}]
              matchFields: [{key: metadata.name, operator: In, values: [b]}]
      podAntiAffinity:
        preferredDuringSchedulingIgnoredDuringExecution:
          - {weight: 100, podAffinityTerm: {topologyKey: a, namespaces: [a], labelSelector: {}}}
    values:
      "*/matchExpressions/0/operator": [Gt, Exists]
      "*/podAffinityTerm":
        - {topologyKey: a, matchLabelKeys: [a], namespaceSelector: {matchExpressions: [{key: a, operator: Gt}]}}
        - {topologyKey: a, matchLabelKeys: [a], mismatchLabelKeys: [a, "-"], labelSelector: {matchLabels: {a: b}, matchExpressions: [{key: a, operator: Exists}]}}
      "*/nodeAffinity":
        - preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, preference: {matchExpressions: [{key: node-role.kubernetes.io/master, operator: In, values: ["-"]}]}}]
        - preferredDuringSchedulingIgnoredDuringExecution: [{preference: {matchExpressions: [{key: a, operator: Lt}]}}]
  - probe: *template
    modes: [create]
    under: ["*/securityContext/*"]
    at: /template/spec
    with:
      hostNetwork: true
      hostIPC: true
      securityContext:
        fsGroup: 1
        supplementalGroups: [1]
        supplementalGroupsPolicy: Merge
        fsGroupChangePolicy: Always
        seLinuxChangePolicy: Recursive
        sysctls: [{name: vm/a_b, value: "1"}]
        seccompProfile: {type: Localhost, localhostProfile: a}
      containers:
        - name: main
          image: web:1
          securityContext:
            runAsUser: 1
            procMount: Default
            allowPrivilegeEscalation: false
            appArmorProfile: {type: Localhost, localhostProfile: a}
            windowsOptions: {runAsUserName: a}
    skip: ["*/sysctls/0/value"]
    values:
      "*/sysctls/0/name": [net.ipv4.a, kernel.sem, kernel.shmmax, fs/mqueue/a, kernel.shmx]
      "*/procMount": [Unmasked]
      "*Profile/type": [Unconfined]
      "*/localhostProfile": [/a, " a"]
      "*/runAsUserName": ['a\b', 'a\b\c', '.a\', "a\tb", ". .", a@b]
      "*/windowsOptions": [{gmsaCredentialSpec: "", gmsaCredentialSpecName: ""}, {hostProcess: true}]
  - create: *template
    dryRun: true
    compare: errors
    at: /template
    each:
      - spec: {containers: [{name: a, image: a, securityContext: {privileged: true, allowPrivilegeEscalation: false, capabilities: {add: [CAP_SYS_ADMIN]}}}]}
      - spec: {hostUsers: false, hostNetwork: true, hostPID: true, hostIPC: true, shareProcessNamespace: true}
      - spec: {os: {name: linux}, securityContext: {windowsOptions: {hostProcess: true}}, initContainers: [{name: a, image: a, securityContext: {windowsOptions: {hostProcess: false}}}]}
      - spec: {os: {name: windows}, hostPID: true, hostUsers: true, resources: {}, securityContext: {runAsUser: 0, seLinuxOptions: {}}, initContainers: [{name: a, image: a, securityContext: {privileged: false, capabilities: {}}}]}
      - spec: {terminationGracePeriodSeconds: -1, nodeName: a, schedulingGates: [{name: a}]}
      - spec: {nodeName: A, subdomain: a.b, priorityClassName: A}
      - spec: {ephemeralContainers: [{name: a, image: a}]}
      - metadata: {labels: {"-": "-"}, annotations: {"-": a, kubernetes.io/config.mirror: a}}
      - metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: "+1"}}
      - metadata: {annotations: {controller.kubernetes.io/pod-deletion-cost: "-1", scheduler.alpha.kubernetes.io/critical-pod: "", security.alpha.kubernetes.io/sysctls: a}}
      - metadata: {annotations: {scheduler.alpha.kubernetes.io/tolerations: '[{"operator": "Equal"}]'}}
      - metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: a, container.seccomp.security.alpha.kubernetes.io/main: localhost/../a}}
      - metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: docker/default, container.seccomp.security.alpha.kubernetes.io/main: unconfined}}
      - metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/other: a}}
      - metadata: {annotations: {container.apparmor.security.beta.kubernetes.io/main: unconfined}}
      - metadata: {annotations: {seccomp.security.alpha.kubernetes.io/pod: localhost/a, container.apparmor.security.beta.kubernetes.io/main: unconfined}}
        spec: {securityContext: {seccompProfile: {type: Localhost, localhostProfile: b}, appArmorProfile: {type: RuntimeDefault}}}
