# A rollout that sticks on 3 nodes. The new pod may not share a node with an old one, and
# maxUnavailable, 25% of 3, rounds to 0, so no old pod makes room. With this applied, run:
#   kubectl set image deployment/cache cache=cache:2
#   kubectl events --types=Warning
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cache
spec:
  replicas: 3
  progressDeadlineSeconds: 10
  selector:
    matchLabels: {app: cache}
  template:
    metadata:
      labels: {app: cache}
    spec:
      containers:
      - name: cache
        image: cache:1
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: kubernetes.io/hostname
            labelSelector:
              matchLabels: {app: cache}
