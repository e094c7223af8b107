# Paths at which nothing is served.
steps:
  - get: /absent
  - get: /api/v2
  - get: /api/v2/pods
  - get: /api/v1/widgets
  - get: /api/v1/pods/web
  - get: /api/v1/namespaces/lab/nodes
  - get: pods/web/absent
  - get: pods/web/status/more
  - get: /apis/apps/v9
  - get: apps/widgets
  - get: /apis/example.com
  - get: /apis/example.com/v1
  - get: example.com/widgets
  - get: /apis/authentication.k8s.io/v1/tokenreviews
  - get: /apis/authentication.k8s.io/v1/tokenreviews/one
  - get: /healthz/absent
  - {post: /apis/apps/v1, body: {}}
