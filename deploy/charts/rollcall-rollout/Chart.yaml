apiVersion: v2
name: rollcall-rollout
description: Canary steps and automatic rollback for plain Deployments, DaemonSets and StatefulSets, beside kube-controller-manager
type: application
version: 0.1.0
appVersion: 0.1.0
