image:
  # Build it from deploy/Dockerfile, and name your own registry here.
  repository: rollcall
  # Empty for the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# One leads, and the other stands by: no held release moves while none runs.
replicas: 2

# The server that every `rollcall/check` is asked of. Without one, a step with a check holds.
prometheusUrl: ""
# The container's variables. The URL may name one from a Secret, as in https://me:$(PASSWORD)@HOST.
env: []

# Holds a release in the write that makes it. `auto` installs it if the server has
# MutatingAdmissionPolicy. `helm template` cannot see that, so there give `v1` or `v1beta1`. `none` leaves it out.
admissionPolicy: auto

# /metrics, /healthz and /readyz. An IPv6 cluster needs "[::]".
metrics:
  address: 0.0.0.0
  port: 10269

# More flags of `rollcall run`, such as --logging-format=json.
extraArgs: []

resources:
  requests: {cpu: 50m, memory: 64Mi}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
