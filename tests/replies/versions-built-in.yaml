# Events and autoscalers have one store for their two versions.
define:
  - &target {apiVersion: apps/v1, kind: Deployment, name: web}
  - &v2 /apis/autoscaling/v2/namespaces/lab/horizontalpodautoscalers
  - &json ["/body/metadata/annotations/autoscaling*"]
steps:
  - create: {apiVersion: v1, kind: Event, metadata: {name: old}, involvedObject: {kind: Pod, namespace: lab, name: web}, reason: Pulled, message: text, type: Normal, count: 2, source: {component: kubelet}, firstTimestamp: "2030-01-01T00:00:00Z"}
  - create: {apiVersion: events.k8s.io/v1, kind: Event, metadata: {name: new}, regarding: {kind: Pod, namespace: lab, name: db}, reason: Bound, note: text, type: Normal, action: Binding, eventTime: "2030-01-01T00:00:00.000000Z", reportingController: lab.example/scheduler, reportingInstance: one}
  - get: events
  - get: events.k8s.io/events
  - get: events.k8s.io/events?fieldSelector=regarding.name%3Dweb
  - get: events.k8s.io/events?fieldSelector=involvedObject.name%3Dweb
  - {merge: events.k8s.io/events/new, body: {series: {count: 2, lastObservedTime: "2030-01-01T00:00:01.000000Z"}}}
  - get: events/new
  - delete: events.k8s.io/events/old
  - get: events/old
  - create: {apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, metadata: {name: plain}, spec: {maxReplicas: 3, scaleTargetRef: *target}}
  - {merge: autoscaling/horizontalpodautoscalers/plain/status, body: {status: {currentReplicas: 2, desiredReplicas: 2, currentCPUUtilizationPercentage: 40}}, ignore: *json}
  - create:
      apiVersion: autoscaling/v2
      kind: HorizontalPodAutoscaler
      metadata: {name: rich}
      spec:
        maxReplicas: 5
        scaleTargetRef: *target
        behavior: {scaleDown: {stabilizationWindowSeconds: 60}}
        metrics:
          - {type: Resource, resource: {name: memory, target: {type: AverageValue, averageValue: 1Gi}}}
          - {type: ContainerResource, containerResource: {name: cpu, container: main, target: {type: Utilization, averageUtilization: 70}}}
          - {type: Pods, pods: {metric: {name: packets, selector: {matchLabels: {a: b}}}, target: {type: AverageValue, averageValue: 1k}}}
          - {type: Object, object: {describedObject: *target, metric: {name: hits}, target: {type: Value, value: "9"}}}
          - {type: External, external: {metric: {name: queue, selector: {matchLabels: {a: b}}}, target: {type: AverageValue, averageValue: "30"}}}
          - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}
  - {get: autoscaling/horizontalpodautoscalers/rich, ignore: *json}
  - {merge: autoscaling/horizontalpodautoscalers/rich, body: {spec: {maxReplicas: 6, targetCPUUtilizationPercentage: 60}}, ignore: *json}
  - get: *v2
  - table: *v2
  - table: autoscaling/horizontalpodautoscalers
