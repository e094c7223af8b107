steps:
  - probe:
      apiVersion: resource.k8s.io/v1
      kind: DeviceClass
      metadata: {name: a}
      spec: {selectors: [{cel: {expression: "true"}}], config: [{opaque: {driver: example.com, parameters: {a: b}}}]}
    modes: [create]
    ignore: [/warnings]
    skip: [/metadata, "*/cel", "*/parameters/a"]
  - probe: &claim
      apiVersion: resource.k8s.io/v1
      kind: ResourceClaim
      metadata: {name: a}
      spec:
        devices:
          requests: [{name: a, exactly: {deviceClassName: a, count: 1}}]
          constraints: [{requests: [a], matchAttribute: example.com/a}]
      status:
        allocation: {devices: {results: [{request: a, driver: example.com, pool: a, device: a}]}}
        reservedFor: [{resource: pods, name: a, uid: a}]
        devices: [{driver: example.com, pool: a, device: a, networkData: {ips: [192.0.2.1/24]}}]
    modes: [create, status]
    skip: [/metadata, "*/results/0/*", /status/devices/0/driver, /status/devices/0/pool, "*/reservedFor/0/*"]
    values: {"*/exactly": [{deviceClassName: a, adminAccess: true}, {deviceClassName: a, allocationMode: All, count: 1}]}
  - {merge: resource.k8s.io/resourceclaims/a, body: {spec: {devices: {constraints: null}}}}
  - create: {apiVersion: resource.k8s.io/v1, kind: ResourceClaimTemplate, metadata: {name: a}}
    each:
      - {spec: {metadata: {name: a, labels: {a: "-"}}}}
      - {spec: {spec: {devices: {requests: [{name: a, firstAvailable: [{name: b, deviceClassName: a}]}]}}}}
  - probe:
      apiVersion: resource.k8s.io/v1
      kind: ResourceSlice
      metadata: {name: a}
      spec: {driver: example.com, nodeName: a, pool: {name: a, resourceSliceCount: 1}, devices: [{name: a, attributes: {a: {version: 1.0.0}}}]}
    skip: [/metadata]
    values: {"*/attributes": [{"a-b": {int: 1, bool: true}, "A_/": {int: 1}}]}
  - create: {apiVersion: resource.k8s.io/v1, kind: ResourceClaim, metadata: {name: b}}
    each:
      - {spec: {devices: {requests: [{name: a, exactly: {deviceClassName: a, tolerations: [{key: "-", value: "-", effect: a}, {operator: Exists, value: a}]}}]}}}
      - {spec: {devices: {requests: [{name: a, exactly: {deviceClassName: a, tolerations: [{key: a}]}}]}}}
