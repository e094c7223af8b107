# A rollout to watch. With this applied, run:
#   kubectl set image deployment/web web=web:2
#   kubectl rollout status deployment/web
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 4
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
      annotations:
        rollcall/start-seconds: "1"
        rollcall/stop-seconds: "1"
    spec:
      containers:
      - name: web
        image: web:1
        ports:
        - {name: http, containerPort: 8080}
        readinessProbe:
          httpGet: {port: http}
          initialDelaySeconds: 1
---
# Each request is answered with the name of a pod: curl 127.0.0.1:8080
apiVersion: v1
kind: Service
metadata:
  name: web
spec:
  type: LoadBalancer
  selector: {app: web}
  ports:
  - {port: 8080, targetPort: http}
