# Turns off the controllers that rollcall replaces. It goes into /etc/rancher/k3s/config.yaml.d/ on
# each server, where upgrades leave it alone. Each `+` adds to what is set already.
# Add each opt-in controller that rollcall is to run: -statefulset, -job and so on.
kube-controller-manager-arg+:
- controllers+=-deployment
- controllers+=-replicaset
- controllers+=-replicationcontroller
- controllers+=-daemonset
