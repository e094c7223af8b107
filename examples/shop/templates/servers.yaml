apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
{{- include "shop.server" (dict "app" "web" "image" .Values.image) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {maxUnavailable: 1, selector: {matchLabels: {app: web}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 2
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  volumeClaimTemplates:
  - metadata: {name: data}
    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
{{- include "shop.server" (dict "app" "db" "image" .Values.image) }}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
{{- include "shop.server" (dict "app" "agent" "image" .Values.image) }}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: cache}
spec:
{{- include "shop.server" (dict "app" "cache" "image" "cache:1") }}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: mail}
spec:
  template:
    metadata: {labels: {app: mail}}
    spec:
      containers: [{name: main, image: "mail:1"}]
---
apiVersion: shop.example.com/v1
kind: Discount
metadata: {name: sale}
spec: {release: {{ quote .Values.image }}}
