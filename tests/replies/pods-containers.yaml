# A pod's containers. A PodTemplate has the same checks, and no admission plugin looks at it.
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
  - probe: *pod
    modes: [create]
    under: [/spec/containers]
    at: /spec
    with:
      containers:
        - name: main
          image: web:1
          imagePullPolicy: Never
          terminationMessagePolicy: File
          ports: [{name: http, containerPort: 80, hostPort: 8080, protocol: UDP}]
          resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]
    values:
      "*/image": [" web", web, "web:latest", Web, a/B/c, "https://a/b", Host.com/a, "host:5000/web", "web@sha256:${a*64}"]
      "*/ports/0/name": ["80", a--b]
  - probe: *template
    modes: [create]
    under: ["*/containers/0/env*"]
    at: /template/spec
    with:
      containers:
        - name: main
          image: web:1
          env:
            - {name: A, valueFrom: {fieldRef: {apiVersion: v1, fieldPath: metadata.name}}}
            - {name: B, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1m}}}
            - {name: C, valueFrom: {secretKeyRef: {name: s, key: k}}}
          envFrom: [{prefix: P, secretRef: {name: s}}]
    values:
      "*/env/0/name": [A=B, B]
      "*/fieldPath": [spec.host, status.phase, "metadata.labels['a']", "metadata.labels['a b']", "metadata.annotations['A.com/b']", "spec.nodeName['a']"]
      "*/resourceFieldRef/resource": [requests.memory, limits.hugepages-2Mi, limits.ephemeral-storage]
      "*/env/2": [{name: C, value: c, valueFrom: {configMapKeyRef: {name: m, key: ..}}}, {name: C, valueFrom: {configMapKeyRef: {name: m, key: k}, secretKeyRef: {name: s, key: k}}}]
      "*/envFrom/0": [{configMapRef: {name: m-}}, {configMapRef: {}, secretRef: {name: s}}]
  - probe: *template
    modes: [create]
    under: ["*/livenessProbe", "*/readinessProbe", "*/lifecycle"]
    at: /template/spec
    with:
      containers:
        - name: main
          image: web:1
          livenessProbe:
            httpGet: {port: http, scheme: HTTPS, httpHeaders: [{name: X-A}]}
            periodSeconds: 5
            successThreshold: 1
            terminationGracePeriodSeconds: 5
          readinessProbe: {grpc: {port: 80}}
          lifecycle: {postStart: {exec: {command: [a]}}, preStop: {sleep: {seconds: 30}}}
    values:
      "*/readinessProbe": [{tcpSocket: {}}, {exec: {command: [a]}, tcpSocket: {port: 1}, grpc: {port: 1}}, {grpc: {port: 1}, successThreshold: 2, terminationGracePeriodSeconds: 1}]
  - probe: *pod
    modes: [create]
    under: ["*/resources", /spec/resourceClaims]
    at: /spec
    with:
      resourceClaims: [{name: gpu, resourceClaimName: gpu}]
      containers:
        - name: main
          image: web:1
          resources:
            limits: {cpu: "2", memory: 1Gi, example.com/gpu: "1", hugepages-2Mi: 4Mi}
            requests: {cpu: "1", example.com/gpu: "1"}
            claims: [{name: gpu, request: first}]
    values:
      "*/limits/cpu": [100u, 1500001u]
      "*/limits/memory": [100m]
      "*/limits/hugepages-2Mi": [3Mi]
      "*/limits/example.com~1gpu": [500m]
      "*/0/resources": [{limits: {hugepages-2Mi: 2Mi}}, {limits: {storage: 1Gi, gpu: "1", requests.a.com/b: "1"}}, {limits: {cpu: "1", memory: 1Gi}}]
      "*/claims": [[{name: gpu}, {name: gpu, request: a}], [{name: gpu, request: a}, {name: gpu}], [{name: gpu, request: a}, {name: gpu, request: b}]]
      /spec/resourceClaims/0: [{name: gpu, resourceClaimName: a, resourceClaimTemplateName: b}]
  - probe: *pod
    modes: [create]
    under: [/spec/resources]
    at: /spec
    with:
      resources: {limits: {cpu: "2", memory: 1Gi}, requests: {cpu: "1"}}
      containers: [{name: main, image: "web:1", resources: {limits: {cpu: "1", hugepages-2Mi: 2Mi}}}]
    values:
      /spec/resources: [{limits: {cpu: 500m, ephemeral-storage: 1Gi}}, {limits: {cpu: "1", memory: 1Gi, hugepages-2Mi: "0"}}, {claims: [{name: a}]}]
  - create: *pod
    dryRun: true
    compare: errors
    at: /spec
    each:
      - initContainers: [{name: main, image: a}, {image: a}, {name: b}]
      - initContainers: [{name: a, image: a, restartPolicy: Never}, {name: b, image: a, restartPolicy: ""}]
      - initContainers: [{name: a, image: a, lifecycle: {}, livenessProbe: {}, readinessProbe: {}, startupProbe: {}}]
      - initContainers: [{name: a, image: a, restartPolicy: Always, startupProbe: {}}]
      - initContainers: [{name: a, image: a}, {name: b, image: a, ports: [{containerPort: 1, hostPort: 1}, {containerPort: 2, hostPort: 1}]}]
      - containers: [{name: a, image: a, restartPolicy: Always}]
      - {restartPolicy: Never, containers: [{name: a, image: a, resizePolicy: [{resourceName: cpu, restartPolicy: RestartContainer}]}]}
      - ephemeralContainers: [{name: debug, image: a}]
      - {hostNetwork: true, containers: [{name: a, image: a, ports: [{containerPort: 1, hostPort: 2}, {containerPort: 3}]}]}
      - containers:
          - {name: a, image: a, ports: [{name: web, containerPort: 1, hostIP: 10.0.0.1}, {containerPort: 2, hostPort: 2}, {containerPort: 3}]}
          - {name: b, image: a, ports: [{name: web, containerPort: 1}, {containerPort: 2, hostPort: 2, hostIP: 10.0.0.1}, {containerPort: 3}]}
      - containers: [{name: a, image: a, env: [{name: A}, {name: A, value: "$(A):b"}, {name: A, value: "$(A)"}, {name: A, value: b}]}]
  - name: fields whose feature is off
    create: *template
    dryRun: true
    at: /template/spec
    each:
      - hostnameOverride: a
      - containers: [{name: a, image: a, restartPolicyRules: [{action: Restart}], lifecycle: {stopSignal: SIGHUP}}]
      - containers: [{name: a, image: a, env: [{name: A, valueFrom: {fileKeyRef: {key: a, path: a, volumeName: a}}}]}]
      - volumes: [{name: a, image: {reference: a}}]
      - {volumes: [{name: a, image: {reference: a}}], containers: [{name: a, image: a, volumeMounts: [{name: a, mountPath: /a}]}]}
      - volumes: [{name: a, projected: {sources: [{clusterTrustBundle: {name: a, path: a}}, {podCertificate: {keyType: a}}]}}]
