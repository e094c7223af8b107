# TokenRequest and TokenReview. The two servers' own audiences differ, so these name another.
define:
  - &request {spec: {audiences: [vault]}}
  - &varying [/body/status/token, /body/status/expirationTimestamp]
  - &pod {apiVersion: v1, kind: Pod, spec: {nodeName: absent, automountServiceAccountToken: false, containers: [{name: a, image: a}]}}
  - &id [/body/status/user/extra/*credential-id*]
steps:
  - create: {apiVersion: v1, kind: ServiceAccount, metadata: {name: app}}
  - create: {apiVersion: v1, kind: Secret, metadata: {name: key}}
  - {create: *pod, with: {metadata: {name: other}}, compare: errors}
  - {create: *pod, with: {metadata: {name: web}, spec: {serviceAccountName: app}}, compare: errors, pause: 1}
  - {post: serviceaccounts/absent/token, body: *request}
  - {post: serviceaccounts/app/token, body: *request, as: jane}
  - {get: serviceaccounts/app/token, compare: code}
  - post: serviceaccounts/app/token
    body: *request
    ignore: *varying
    each:
      - {spec: {expirationSeconds: 600}}
      - {spec: {expirationSeconds: 599}}
      - {spec: {expirationSeconds: 0}}
      - {spec: {expirationSeconds: 4294967296}}
      - {spec: {expirationSeconds: 4294967297}}
      - {metadata: {name: other}}
      - {metadata: {namespace: default}}
      - {spec: {boundObjectRef: {apiVersion: v1, kind: Pod, name: other}}}
      - {spec: {boundObjectRef: {apiVersion: v1, kind: Pod, name: absent}}}
      - {spec: {boundObjectRef: {apiVersion: v1, kind: Node, name: absent}}}
      - {spec: {boundObjectRef: {apiVersion: v1, kind: Secret, name: key, uid: other}}}
      - {spec: {boundObjectRef: {apiVersion: apps/v1, kind: Deployment, name: web}}}
      - {spec: {boundObjectRef: {}}}
  - {post: serviceaccounts/app/token, body: *request, ignore: *varying, save: {plain: /status/token}}
  - post: serviceaccounts/app/token
    body: {spec: {audiences: [vault, other], boundObjectRef: {apiVersion: v1, kind: Pod, name: web}}}
    ignore: *varying
    save: {ofPod: /status/token}
  - post: serviceaccounts/app/token
    body: {spec: {audiences: [vault], boundObjectRef: {apiVersion: v1, kind: Secret, name: key}}}
    ignore: *varying
    save: {ofSecret: /status/token}
  - {delete: secrets/key, compare: errors}
  - post: /apis/authentication.k8s.io/v1/tokenreviews
    pause: 1
    ignore: *id
    each:
      - {spec: {token: "${plain}", audiences: [vault]}}
      - {spec: {token: "${ofPod}", audiences: [other, third]}}
      - {spec: {token: "${ofSecret}", audiences: [vault]}}
      - {spec: {token: "${plain}", audiences: [other]}}
      - {spec: {token: nonsense}}
      - {spec: {}}
  - {delete: serviceaccounts/app, compare: errors}
  # The real server remembers a good token for ten seconds.
  - {post: /apis/authentication.k8s.io/v1/tokenreviews, body: {spec: {token: "${plain}", audiences: [vault]}}, pause: 11}
