define:
  - &service {apiVersion: v1, kind: Service, metadata: {name: other}, spec: {selector: {app: web}, ports: [{name: http, port: 80}]}}
steps:
  - probe: *service
    with:
      metadata: {name: web}
      spec:
        type: LoadBalancer
        ports: [{name: http, port: 80, nodePort: 30080, targetPort: http, protocol: TCP, appProtocol: http}]
        externalIPs: [192.0.2.1]
        loadBalancerSourceRanges: [192.0.2.0/24]
        loadBalancerClass: example.com/own
        externalTrafficPolicy: Local
        internalTrafficPolicy: Local
        sessionAffinity: ClientIP
        sessionAffinityConfig: {clientIP: {timeoutSeconds: 60}}
        trafficDistribution: PreferClose
      status: {loadBalancer: {ingress: [{ip: 192.0.2.9, ipMode: Proxy, hostname: lb.example.com}]}}
    skip: ["*/nodePort"]
    values:
      /spec/type: [ClusterIP, NodePort, ExternalName]
      /spec/externalIPs/0: [127.0.0.1, 0.0.0.0, 169.254.0.1, 224.0.0.1, 192.0.02.1, "2001:DB8::1"]
      /spec/loadBalancerSourceRanges/0: [192.0.2.1/24, 192.0.02.0/24, "2001:DB8::/64"]
      "*/hostname": [192.0.2.1]
      "*/ip": [192.0.02.1]
  - create: *service
    name: addresses
    dryRun: true
    at: /spec
    each:
      - {clusterIP: None}
      - {clusterIP: None, selector: null, ports: null}
      - {clusterIP: None, selector: null, ipFamilies: [IPv6], ipFamilyPolicy: SingleStack}
      - {clusterIP: None, type: NodePort}
      - {clusterIP: None, sessionAffinity: ClientIP, externalIPs: [192.0.2.1], loadBalancerIP: 192.0.2.2}
      - {clusterIP: 10.96.0.77}
      - {clusterIP: 10.96.0.0}
      - {clusterIP: 10.96.255.255}
      - {clusterIP: 192.0.2.1}
      - {clusterIP: nonsense}
      - {clusterIP: "2001:db8::1"}
      - {clusterIPs: [10.96.0.77]}
      - {clusterIP: 10.96.0.77, clusterIPs: [10.96.0.78]}
      - {clusterIP: 10.96.0.77, clusterIPs: [10.96.0.77, 10.96.0.78]}
      - {clusterIP: 10.96.0.77, clusterIPs: [10.96.0.77, "2001:db8::1"]}
      - {clusterIP: None, clusterIPs: [None, 10.96.0.78]}
      - {clusterIP: 10.96.0.77, ipFamilies: [IPv6]}
      - {ipFamilies: [IPv6]}
      - {ipFamilies: [IPv4, IPv4, IPv5]}
      - {ipFamilies: [IPv4, IPv6]}
      - {ipFamilyPolicy: PreferDualStack}
      - {ipFamilyPolicy: RequireDualStack}
      - {ipFamilyPolicy: Other}
      - {type: ExternalName, externalName: example.com.}
      - {type: ExternalName, externalName: Bad_, internalTrafficPolicy: Local}
      - {type: ExternalName, externalName: example.com, internalTrafficPolicy: Local, externalIPs: [192.0.2.1]}
      - {type: ExternalName, externalName: example.com, clusterIP: 10.96.0.77, ipFamilies: [IPv4]}
      - {externalName: example.com}
      - {ports: [{port: 80, nodePort: 30001}]}
      - {healthCheckNodePort: 30001, allocateLoadBalancerNodePorts: true, externalTrafficPolicy: Local}
      - {type: LoadBalancer, allocateLoadBalancerNodePorts: false}
      - {type: NodePort, ports: [{name: a, port: 53}, {name: b, port: 53, protocol: UDP, nodePort: 30053}]}
  - create: *service
    name: annotations
    dryRun: true
    each:
      - {metadata: {annotations: {service.kubernetes.io/topology-aware-hints: auto}}}
      - {metadata: {annotations: {service.kubernetes.io/topology-aware-hints: auto, service.kubernetes.io/topology-mode: Auto}}}
      - {metadata: {annotations: {service.beta.kubernetes.io/load-balancer-source-ranges: "192.0.2.0/24, bad"}}}
  - create: *service
    with: {metadata: {name: held}, spec: {type: NodePort, clusterIP: 10.96.0.50, ports: [{name: http, port: 80, nodePort: 30050}]}}
  - create: *service
    name: conflicts
    with: {metadata: {name: late}}
    each:
      - {spec: {clusterIP: 10.96.0.50}}
      - {spec: {clusterIP: 10.96.0.0}}
      - {spec: {clusterIP: 192.0.2.1}}
      - {spec: {type: NodePort, ports: [{port: 80, nodePort: 30050}]}}
      - {spec: {type: NodePort, ports: [{port: 80, nodePort: 80}]}}
      - {spec: {type: NodePort, ports: [{name: a, port: 80, nodePort: 30051}, {name: b, port: 81, nodePort: 30051}]}}
      - {spec: {type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30050}}
      - {metadata: {name: held}, spec: {clusterIP: 10.96.0.50}}
  - create: *service
    name: a dry run sees fewer conflicts
    dryRun: true
    each:
      - {spec: {clusterIP: 10.96.0.50}}
      - {spec: {type: NodePort, ports: [{port: 80, nodePort: 30050}]}}
      - {spec: {type: NodePort, ports: [{port: 80, nodePort: 80}]}}
  - put: services/held
    body: *service
    dryRun: true
    with: {metadata: {name: held}}
    each:
      - {spec: {type: NodePort}}
      - {spec: {type: ClusterIP}}
      - {spec: {clusterIP: 10.96.0.51}}
      - {spec: {clusterIP: None}}
      - {spec: {ipFamilyPolicy: PreferDualStack}}
      - {spec: {type: ExternalName, externalName: example.com}}
  - merge: services/held
    each:
      - {spec: {clusterIP: 10.96.0.51}}
      - {spec: {type: ClusterIP, ports: [{port: 80, nodePort: 30052}]}}
      - {spec: {type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30053}}
      - {spec: {healthCheckNodePort: 30054}}
      - {spec: {type: ExternalName, externalName: example.com}}
      - {spec: {type: ClusterIP, externalName: null}}
  - merge: services/held/status
    body: {status: {loadBalancer: {ingress: [{ip: 192.0.2.9}]}}}
  - delete: services/held
  - {put: services/new, body: *service, with: {metadata: {name: new}}}
  - probe:
      apiVersion: v1
      kind: Endpoints
      metadata: {name: web}
      subsets: [{addresses: [{ip: 192.0.2.1, hostname: a, nodeName: node}], ports: [{name: http, port: 80}]}]
    modes: [create]
    values: {"*/ip": [127.0.0.1, 192.0.02.1]}
  - probe: &slice
      apiVersion: discovery.k8s.io/v1
      kind: EndpointSlice
      metadata: {name: web, labels: {app: web}}
      addressType: IPv4
      endpoints: [{addresses: [192.0.2.1], hostname: a, nodeName: node, hints: {forZones: [{name: a}]}}]
      ports: [{name: http, port: 80, protocol: TCP}]
    skip: [/metadata/name]
    values: {/addressType: [IPv6, FQDN], "*/addresses/0": [127.0.0.1, "2001:db8::1"]}
  - create: *slice
    dryRun: true
    with: {metadata: {name: other}}
    each:
      - {addressType: IPv6, endpoints: [{addresses: ["2001:DB8::1", "::ffff:192.0.2.1", "fe80::1"]}]}
      - {addressType: FQDN, endpoints: [{addresses: [short, "${a*64}.com", ""]}]}
      - {endpoints: [{addresses: [192.0.2.1], deprecatedTopology: {a: b}}], ports: [{}]}
