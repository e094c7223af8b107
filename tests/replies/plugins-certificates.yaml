define:
  - &request
    apiVersion: certificates.k8s.io/v1
    kind: CertificateSigningRequest
    metadata: {name: r}
    spec:
      signerName: kubernetes.io/kube-apiserver-client
      usages: [client auth]
      # /O=readers/O=system:masters/CN=jane
      request: LS0tLS1CRUdJTiBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0KTUlIMk1JR2NBZ0VBTURveEVEQU9CZ05WQkFvTUIzSmxZV1JsY25NeEZ6QVZCZ05WQkFvTURuTjVjM1JsYlRwdApZWE4wWlhKek1RMHdDd1lEVlFRRERBUnFZVzVsTUZrd0V3WUhLb1pJemowQ0FRWUlLb1pJemowREFRY0RRZ0FFCjhMdE0xSXUvOVJPeHBBZklCV1BINnlDZTBTa1Q0Rk1RMENTSGpncTBvMy9yVjRhL3hNc2tCbitQUVZ1emxNVEIKWlZrY2FEcktPRGdoNEpYNUNpN1NENkFBTUFvR0NDcUdTTTQ5QkFNQ0Ewa0FNRVlDSVFEVEpzc0l3VTQyQm9vdgpSY21UMTFSZHJrM3hxUzd6azZpU21nZ0JrcUtjUkFJaEFMT1FKQ2p2dC9ia3ZtVEgvUmdkclRZVTdKWGdmcThQCm9NTUFxMkQxbnNMZgotLS0tLUVORCBDRVJUSUZJQ0FURSBSRVFVRVNULS0tLS0K
  - &approved {status: {conditions: [{type: Approved, status: "True"}]}}
  - &failed {status: {conditions: [{type: Approved, status: "True"}, {type: Failed, status: "True"}]}}
  - &writes {apiGroups: [certificates.k8s.io], resources: [certificatesigningrequests/approval, certificatesigningrequests/status], verbs: [patch]}
steps:
  - create: *request
  - {create: *request, compare: code, with: {spec: {signerName: example.com/signer}}}
  - {create: {apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: signer}, rules: [*writes]}, compare: code}
  - create:
      apiVersion: rbac.authorization.k8s.io/v1
      kind: ClusterRoleBinding
      metadata: {name: signer}
      roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: signer}
      subjects: [{kind: User, name: jane}]
    compare: code
  - {merge: /apis/certificates.k8s.io/v1/certificatesigningrequests/r/approval, as: jane, pause: 0.5, body: *approved}
  - merge: /apis/rbac.authorization.k8s.io/v1/clusterroles/signer
    compare: code
    body: {rules: [*writes, {apiGroups: [certificates.k8s.io], resources: [signers], resourceNames: [example.com/*], verbs: [approve]}]}
  - {merge: /apis/certificates.k8s.io/v1/certificatesigningrequests/r/approval, as: jane, pause: 0.5, compare: errors, body: *approved}
  - {merge: /apis/certificates.k8s.io/v1/certificatesigningrequests/r/status, as: jane, compare: errors, body: {}}
  - {merge: /apis/certificates.k8s.io/v1/certificatesigningrequests/r/status, as: jane, body: *failed}
  - {merge: /apis/certificates.k8s.io/v1/certificatesigningrequests/r/status, compare: errors, body: *failed}
