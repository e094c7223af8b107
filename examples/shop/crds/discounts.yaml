apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: discounts.shop.example.com}
spec:
  group: shop.example.com
  scope: Namespaced
  names: {plural: discounts, kind: Discount}
  versions:
  - name: v1
    served: true
    storage: true
    additionalPrinterColumns:
    - {name: Percent, type: integer, jsonPath: .spec.percent}
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec:
            type: object
            properties:
              release: {type: string}
              percent: {type: integer, default: 10, maximum: 100}
