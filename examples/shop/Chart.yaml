apiVersion: v2
name: shop
description: Every workload kind, a custom resource and hooks
version: 1.0.0
