# Turns off the controllers that rollcall replaces, in a way that outlasts `kubeadm upgrade`, which
# writes kube-controller-manager's manifest afresh from the ClusterConfiguration.
# Merge this into yours: in the file for `kubeadm init --config`, or in the ConfigMap
# kube-system/kubeadm-config. docs/operations.md has the steps.
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
controllerManager:
  extraArgs:
  # This replaces kubeadm's own value, so it begins with that.
  # Add each opt-in controller that rollcall is to run: -statefulset, -job and so on.
  - name: controllers
    value: "*,bootstrapsigner,tokencleaner,-deployment,-replicaset,-replicationcontroller,-daemonset"
