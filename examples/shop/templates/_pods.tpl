{{- define "shop.server" }}
  selector: {matchLabels: {app: {{ .app }}}}
  template:
    metadata: {labels: {app: {{ .app }}}}
    spec:
      containers: [{name: main, image: {{ quote .image }}}]
{{- end }}

{{- define "shop.task" -}}
{restartPolicy: Never, containers: [{name: main, image: "tools:1"}]}
{{- end }}
