apiVersion: apps/v1
kind: Deployment
metadata:
  name: rollcall-rollout
  namespace: {{ quote .Release.Namespace }}
  labels: {app.kubernetes.io/name: rollcall-rollout}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels: {app.kubernetes.io/name: rollcall-rollout}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rollcall-rollout}
      {{- with .Values.podAnnotations }}
      annotations: {{ toJson . }}
      {{- end }}
    spec:
      serviceAccountName: rollcall-rollout
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {app.kubernetes.io/name: rollcall-rollout}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "tolerations" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      containers:
      - name: rollcall
        image: "{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
        imagePullPolicy: {{ .Values.image.pullPolicy }}
        args:
        - run
        - --controllers=rollout
        - --leader-elect-resource-name=rollcall-rollout
        - --leader-elect-resource-namespace={{ .Release.Namespace }}
        - "--metrics-bind-address={{ .Values.metrics.address }}:{{ .Values.metrics.port }}"
        {{- with .Values.prometheusUrl }}
        - {{ print "--prometheus-url=" . | quote }}
        {{- end }}
        {{- range .Values.extraArgs }}
        - {{ quote . }}
        {{- end }}
        {{- with .Values.env }}
        env: {{ toJson . }}
        {{- end }}
        ports:
        - {name: metrics, containerPort: {{ .Values.metrics.port }}}
        resources: {{ toJson .Values.resources }}
        livenessProbe:
          httpGet: {port: metrics, path: /healthz}
          timeoutSeconds: 15
          failureThreshold: 8
        readinessProbe:
          httpGet: {port: metrics, path: /readyz}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities: {drop: [ALL]}
