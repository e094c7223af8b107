# For the kubelet's manifest folder on each control-plane node. A Deployment would not do: with
# rollcall down, nothing would make its pod.
apiVersion: v1
kind: Pod
metadata:
  name: rollcall
  namespace: kube-system
  labels: {component: rollcall, tier: control-plane}
spec:
  hostNetwork: true
  priorityClassName: system-node-critical
  # The class's value. The kubelet does not look classes up, and stops the pods of low priority
  # first when the node shuts down.
  priority: 2000001000
  securityContext:
    seccompProfile: {type: RuntimeDefault}
  containers:
  - name: rollcall
    # Build it from deploy/Dockerfile, and import it on the node or name your own registry.
    image: rollcall:0.1.0
    imagePullPolicy: IfNotPresent
    args: [run, --kubeconfig=/etc/kubernetes/rollcall.conf, "--metrics-bind-address=127.0.0.1:10269"]
    resources:
      requests: {cpu: 50m, memory: 64Mi}
    livenessProbe:
      httpGet: {host: 127.0.0.1, port: 10269, path: /healthz}
      timeoutSeconds: 15
      failureThreshold: 8
    readinessProbe:
      httpGet: {host: 127.0.0.1, port: 10269, path: /readyz}
    securityContext:
      allowPrivilegeEscalation: false
      readOnlyRootFilesystem: true
      capabilities: {drop: [ALL]}
    volumeMounts:
    - {name: kubeconfig, mountPath: /etc/kubernetes/rollcall.conf, readOnly: true}
  volumes:
  # It must be readable by the image's user, 65532.
  - name: kubeconfig
    hostPath: {path: /etc/kubernetes/rollcall.conf, type: File}
