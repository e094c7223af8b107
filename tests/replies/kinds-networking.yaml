steps:
  - probe: &ingress
      apiVersion: networking.k8s.io/v1
      kind: Ingress
      metadata: {name: a}
      spec:
        ingressClassName: a
        tls: [{hosts: [example.com], secretName: a}]
        rules: [{host: example.com, http: {paths: [{path: /a, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}]}}]
      status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}
    modes: [create, status]
    skip: [/metadata]
    values:
      "*/host": ["*.example.com", "a.*.com", 192.0.2.1]
      "*/path": [/a//b/.., /%2f]
      "*/pathType": [ImplementationSpecific]
      "*/port": [{name: http}, {name: HTTP}, {name: http, number: 80}]
      "*/backend": [{resource: {apiGroup: "", kind: a/b, name: ""}}, {resource: {kind: A, name: a}, service: {name: a}}]
  - create: *ingress
    dryRun: true
    with: {metadata: {name: b, annotations: {kubernetes.io/ingress.class: b}}}
    each: [{}, {spec: {ingressClassName: null}}]
  - {merge: networking.k8s.io/ingresses/a, body: {spec: {tls: null}}}
  - probe:
      apiVersion: networking.k8s.io/v1
      kind: IngressClass
      metadata: {name: a}
      spec: {controller: example.com/a, parameters: {kind: A, name: a, scope: Namespace, namespace: a}}
    skip: [/metadata, "*/kind", "*/parameters/name"]
  - probe:
      apiVersion: networking.k8s.io/v1
      kind: NetworkPolicy
      metadata: {name: a}
      spec:
        policyTypes: [Ingress, Egress]
        ingress: [{from: [{ipBlock: {cidr: 10.0.0.0/8, except: [10.1.0.0/16]}}]}]
        egress: [{ports: [{port: 80, endPort: 81, protocol: UDP}]}]
    modes: [create]
    skip: [/metadata]
    values:
      "*/except/0": [10.0.0.0/8, 11.0.0.0/16, 10.1.0.1/16]
      "*/from/0": [{ipBlock: {cidr: 10.0.0.0/8}, podSelector: {matchLabels: {a: "-"}}}]
  - probe: {apiVersion: networking.k8s.io/v1, kind: IPAddress, metadata: {name: 192.0.2.1}, spec: {parentRef: {resource: widgets, name: a}}}
    ignore: [/warnings]
    values: {/metadata/name: [192.0.02.1, "2001:DB8::1"]}
  - probe: {apiVersion: networking.k8s.io/v1, kind: ServiceCIDR, metadata: {name: a}, spec: {cidrs: [192.0.2.0/24]}}
    ignore: [/warnings, /body/metadata/finalizers, /body/status]
    modes: [create]
    skip: [/metadata]
    values: {"*/cidrs/0": [192.0.2.1/24, 192.0.02.0/24, "2001:DB8::/64"]}
