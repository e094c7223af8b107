{{- /*
Holds a release in the write that makes it, as crates/workloads/src/release/hold.rs would a
moment later, and puts back a hold that a write has undone. Conditions cannot use variables, so what
they share is text.
*/ -}}
{{- $version := include "rollcall-rollout.policyVersion" . }}
{{- if $version }}
{{- $common := dict "version" $version "namespace" .Release.Namespace }}
{{- $mark := "object.metadata.?annotations[?'rollcall/held']" }}
{{- $oldMark := "oldObject.metadata.?annotations[?'rollcall/held']" }}
{{- $isRelease := "object.spec.template != oldObject.spec.template" }}
{{- /*
A replacement drops the mark just as the guard does when it lets go. kubectl and Helm name their field
manager and the guard does not, so a guard that runs as another user is not fought either.
*/}}
{{- $isByTool := "!(request.?options.?fieldManager.orValue('') in ['', 'rollcall'])" }}
{{- $isHeld := printf "(%s.hasValue() || %s.hasValue() && %s)" $mark $oldMark $isByTool }}
{{- $setMark := "op: 'add', path: '/metadata/annotations/rollcall~1held'" }}
{{ include "rollcall-rollout.policy" (merge (dict "resource" "deployments") $common) }}
  - name: is-not-paused
    expression: "!object.spec.?paused.orValue(false)"
  # Its user may have changed the template while it was paused.
  - name: is-released-or-held-or-resumed
    expression: >-
      {{ $isRelease }} ||
      {{ $isHeld }} ||
      oldObject.spec.?paused.orValue(false) && !{{ $oldMark }}.hasValue()
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        [JSONPatch{ {{ $setMark }}, value: 'paused' },
        JSONPatch{ op: 'add', path: '/spec/paused', value: true }]
---
{{ include "rollcall-rollout.policy" (merge (dict "resource" "daemonsets") $common) }}
  - name: is-rolling
    expression: object.spec.updateStrategy.type == 'RollingUpdate'
  - name: is-released-or-held-or-resumed
    expression: >-
      {{ $isRelease }} ||
      {{ $isHeld }} ||
      oldObject.spec.updateStrategy.type == 'OnDelete' && !{{ $oldMark }}.hasValue()
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        [JSONPatch{ {{ $setMark }}, value: 'OnDelete' },
        JSONPatch{ op: 'add', path: '/spec/updateStrategy/type', value: 'OnDelete' }]
---
{{- $partition := "object.spec.updateStrategy.?rollingUpdate.?partition.orValue(0)" }}
{{ include "rollcall-rollout.policy" (merge (dict "resource" "statefulsets") $common) }}
  - name: is-rolling
    expression: object.spec.updateStrategy.type == 'RollingUpdate'
  - name: is-released-or-reset-or-resumed
    expression: >-
      {{ $isRelease }} ||
      {{ $isHeld }} &&
      !{{ $mark }}.orValue('').endsWith('/' + string({{ $partition }})) ||
      oldObject.spec.updateStrategy.type == 'OnDelete' && !{{ $oldMark }}.hasValue()
  variables:
  - name: asked
    expression: {{ $partition }}
  - name: before
    expression: oldObject.spec.updateStrategy.?rollingUpdate.?partition.orValue(0)
  - name: mark
    expression: {{ $mark }}.or({{ $oldMark }}).orValue('')
  # A partition other than the one that the mark names is its user's latest word.
  - name: own
    expression: >-
      variables.mark.matches('^[0-9]+/' + string(variables.asked) + '$')
      ? variables.mark.split('/')[0] : string(variables.asked)
  # The same manifest again keeps the step. Otherwise no pod may be new, even one that scaling adds.
  - name: partition
    expression: >-
      {{ $isRelease }} || object.spec.replicas != oldObject.spec.replicas ||
      !{{ $oldMark }}.orValue('').endsWith('/' + string(variables.before))
      ? 2147483647 : int(variables.asked > variables.before ? variables.asked : variables.before)
  mutations:
  - patchType: JSONPatch
    jsonPatch:
      expression: >-
        [JSONPatch{ {{ $setMark }}, value: variables.own + '/' + string(variables.partition) },
        has(object.spec.updateStrategy.rollingUpdate)
        ? JSONPatch{ op: 'add', path: '/spec/updateStrategy/rollingUpdate/partition', value: variables.partition }
        : JSONPatch{ op: 'add', path: '/spec/updateStrategy/rollingUpdate', value: {'partition': variables.partition} }]
{{- end }}
