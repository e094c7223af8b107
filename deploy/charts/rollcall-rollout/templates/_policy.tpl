{{/* The version of MutatingAdmissionPolicy to install, or nothing. */}}
{{- define "rollcall-rollout.policyVersion" -}}
{{- if eq .Values.admissionPolicy "auto" -}}
{{- if .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1/MutatingAdmissionPolicy" -}}
v1
{{- else if .Capabilities.APIVersions.Has "admissionregistration.k8s.io/v1beta1/MutatingAdmissionPolicy" -}}
v1beta1
{{- end -}}
{{- else if ne .Values.admissionPolicy "none" -}}
{{ .Values.admissionPolicy }}
{{- end -}}
{{- end -}}

{{/*
A binding and its policy, up to the conditions that are one kind's own. Whatever can be is a
condition: a write that gets as far as a mutation is refused while a starting server lacks its schemas.

Errors are ignored, since the guard then still catches the release, and a policy that some server
could not compile would otherwise block every workload in the cluster.
*/}}
{{- define "rollcall-rollout.policy" -}}
apiVersion: admissionregistration.k8s.io/{{ .version }}
kind: MutatingAdmissionPolicyBinding
metadata: {name: rollcall-rollout-{{ .resource }}}
spec: {policyName: rollcall-rollout-{{ .resource }}}
---
apiVersion: admissionregistration.k8s.io/{{ .version }}
kind: MutatingAdmissionPolicy
metadata: {name: rollcall-rollout-{{ .resource }}}
spec:
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
    - {apiGroups: [apps], apiVersions: [v1], operations: [UPDATE], resources: [{{ .resource }}]}
  matchConditions:
  - name: is-guarded
    expression: >-
      ['rollcall/steps', 'rollcall/on-failure', 'rollcall/check'].exists(name,
      object.metadata.?annotations[?name].hasValue())
  - name: is-not-by-the-guard
    expression: request.userInfo.username != 'system:serviceaccount:{{ .namespace }}:rollcall-rollout'
{{- end -}}
