# A canary that aborts itself. With `rollcall up -f examples/canary.yaml --broken-image checkout:2`, run:
#   kubectl set image deployment/checkout checkout=checkout:2
#   kubectl rollout status deployment/checkout     # exits 1 after 10 s, with 1 new pod at most
#   kubectl events --for deployment/checkout
# A release that works holds at 5 pods, until `rollcall promote deployment/checkout`:
#   kubectl set image deployment/checkout checkout=checkout:3
apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
  annotations:
    rollcall/steps: "1:10s, 50%:manual"
spec:
  replicas: 10
  progressDeadlineSeconds: 10
  selector:
    matchLabels: {app: checkout}
  template:
    metadata:
      labels: {app: checkout}
    spec:
      containers:
      - name: checkout
        image: checkout:1
