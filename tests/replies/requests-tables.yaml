# The columns of `kubectl get`.
define:
  - &quiet {compare: errors}
steps:
  - {<<: *quiet, create: {apiVersion: v1, kind: PersistentVolume, metadata: {name: disk}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce, ReadOnlyMany], hostPath: {path: /data}, claimRef: {namespace: lab, name: data}}}}
  - table: /api/v1/persistentvolumes
  - {<<: *quiet, create: {apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast, annotations: {storageclass.kubernetes.io/is-default-class: "true"}}, provisioner: lab.example/disk}}
  - table: /apis/storage.k8s.io/v1/storageclasses/fast
  - {<<: *quiet, create: {apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: disk.lab.example}, spec: {}}}
  - table: /apis/storage.k8s.io/v1/csidrivers
  - table: /apis/storage.k8s.io/v1/csinodes
  - table: /apis/storage.k8s.io/v1/volumeattachments
  - table: /apis/storage.k8s.io/v1/volumeattributesclasses
  - {<<: *quiet, create: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: high}, value: 10}}
  - table: /apis/scheduling.k8s.io/v1/priorityclasses/high
  - {<<: *quiet, create: {apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: safe}, handler: safe}}
  - table: /apis/node.k8s.io/v1/runtimeclasses
  - {<<: *quiet, create: {apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: edge}, spec: {controller: lab.example/edge, parameters: {apiGroup: lab.example, kind: Settings, name: edge, scope: Cluster}}}}
  - table: /apis/networking.k8s.io/v1/ingressclasses
  - {<<: *quiet, create: {apiVersion: v1, kind: PodTemplate, metadata: {name: web}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: "web:1"}]}}}}
  - table: podtemplates
  - {<<: *quiet, create: {apiVersion: events.k8s.io/v1, kind: Event, metadata: {name: bound}, regarding: {kind: Pod, namespace: lab, name: db}, reason: Bound, note: "text ", type: Normal, action: Binding, eventTime: "2001-01-01T00:00:00.000000Z", reportingController: lab.example/scheduler, reportingInstance: one}}
  - table: events
  - table: events.k8s.io/events
  - table: /apis/certificates.k8s.io/v1/certificatesigningrequests
  - table: /apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations
  - {<<: *quiet, create: {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicy, metadata: {name: small}, spec: {paramKind: {apiVersion: v1, kind: ConfigMap}, validations: [{expression: "true"}], matchConstraints: {resourceRules: [{operations: [CREATE], apiGroups: [apps], apiVersions: [v1], resources: [deployments]}]}}}}
  - table: /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicies
  - {<<: *quiet, create: {apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingAdmissionPolicyBinding, metadata: {name: small}, spec: {policyName: small, validationActions: [Deny], paramRef: {name: limits, parameterNotFoundAction: Deny}}}}
  - table: /apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings
