# Estimates of cost. The rules apply to a million items, so the factor in a refusal is a tenth of the estimate.
define:
  - &string {type: string, maxLength: 25}
  - &definition
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: samples.cel.example}
    spec:
      group: cel.example
      scope: Namespaced
      names: {kind: Sample, plural: samples}
      versions:
        - name: v1
          served: true
          storage: true
          schema:
            openAPIV3Schema:
              type: object
              properties:
                spec:
                  type: array
                  maxItems: 1000000
                  items:
                    type: object
                    properties:
                      s: *string
                      t: {type: string, maxLength: 6}
                      choice: {type: string, enum: [a, some long choice]}
                      blob: {type: string, format: byte, maxLength: 50}
                      at: {type: string, format: date-time}
                      i: {type: integer}
                      ios: {x-kubernetes-int-or-string: true, maxLength: 10}
                      l: {type: array, maxItems: 5, items: {type: integer}}
                      words: {type: array, maxItems: 3, items: *string}
                      m: {type: object, maxProperties: 4, additionalProperties: *string}
                      rows:
                        type: array
                        maxItems: 2
                        items:
                          type: object
                          properties:
                            few: {type: array, maxItems: 2, items: {type: integer}}
                            many: {type: array, maxItems: 20, items: {type: integer}}
steps:
  - create: *definition
    name: estimate
    dryRun: true
    compare: errors
    at: /spec/versions/0/schema/openAPIV3Schema/properties/spec/items
    each:
      - x-kubernetes-validations: [{rule: "self.s == self.t && self.s != 'abc' && self.i == 1 && self.s < self.t"}]
      - x-kubernetes-validations: [{rule: "self.s.contains(self.t) && self.s.startsWith(self.t) && self.s.endsWith('abcdefghijk')"}]
      - x-kubernetes-validations: [{rule: "self.s.matches('^[a-z]+$') && matches(self.s, 'a') && self.s.find('a+b*').size() > 0 && self.s.findAll(self.t).size() > 0"}]
      - x-kubernetes-validations: [{rule: "(self.s + self.t + 'a').lowerAscii().trim().substring(1).upperAscii().contains('abc')"}]
      - x-kubernetes-validations: [{rule: "self.s.replace('a', 'bcd').contains('a') && self.s.replace('ab', 'c').contains('a') && self.s.replace(self.t, 'a').contains('a')"}]
      - x-kubernetes-validations: [{rule: "self.s.split(',').size() > 0 && 'a' in self.s.split(',', 3) && self.words.join(', ').contains('a')"}]
      - x-kubernetes-validations: [{rule: "self.s.indexOf('a') > 0 && self.words.indexOf('a') > 0 && self.l.sum() > self.l.max() && self.words.isSorted()"}]
      - x-kubernetes-validations: [{rule: "string(bytes(self.s)).contains('a') && strings.quote(self.s).contains('a') && '%s and so on'.format([self.s]).size() > 0"}]
      - x-kubernetes-validations: [{rule: "self.i in self.l && self.s in ['a', 'b'] && self.s in self.m && self.m[self.s].contains('a') && self.words[0].contains('a')"}]
      - x-kubernetes-validations: [{rule: "self.l.all(x, x > 0) && self.l.exists(x, x > 0) && self.l.exists_one(x, x > 0)"}]
      - x-kubernetes-validations: [{rule: "self.words.map(w, w + 'a').all(w, w.contains('a'))"}]
      - x-kubernetes-validations: [{rule: "self.words.filter(w, w != '').all(w, w.contains('a')) && self.l.map(x, x > 0, x).size() > 0"}]
      - x-kubernetes-validations: [{rule: "self.m.all(k, k.contains('a') && self.m[k].contains('a'))"}]
      - x-kubernetes-validations: [{rule: "self.m.all(k, v, v.contains(k)) && self.words.exists(i, w, i > 0 && w.contains('a'))"}]
      - x-kubernetes-validations: [{rule: "self.l.transformList(i, v, v).size() + self.m.transformMap(k, v, v).size() + self.l.transformMapEntry(i, v, i > 0, {v: i}).size() > 0"}]
      - x-kubernetes-validations: [{rule: "['abc', 'de'].all(w, w.contains('a')) && {'a': 'bcd'}['a'].contains('b') && [self.s][0].contains('a')"}]
      - x-kubernetes-validations: [{rule: "self.s.split(',').all(w, w.contains('a'))"}]
      - x-kubernetes-validations: [{rule: "(self.i > 0 ? self.s : 'a').contains('a') && (self.l + self.l).all(x, true)"}]
      - x-kubernetes-validations: [{rule: "has(self.s) && has(self.m.a) && self.?s.orValue('') == 'a' && self.l[?0].hasValue() && self.?m.a.hasValue() && self.?l[0].hasValue()"}]
      - x-kubernetes-validations: [{rule: "self.?s.optMap(s, s.size()).hasValue() && self.?m.optFlatMap(m, m.?a).hasValue()"}]
      - x-kubernetes-validations: [{rule: "sets.contains(self.l, self.l) && sets.equivalent(self.words, ['a']) && sets.intersects(self.l, [1, 2])"}]
      - x-kubernetes-validations: [{rule: "isURL(self.s) && url(self.s).getHost() == 'a' && url(self.s) == url(self.t) && isQuantity(self.s) && quantity(self.s) == quantity('1')"}]
      - x-kubernetes-validations: [{rule: "isIP(self.s) && ip.isCanonical(self.s) && cidr(self.s).containsIP(self.t) && cidr(self.s).containsCIDR(cidr(self.t)) && cidr(self.s).ip() == ip(self.t)"}]
      - x-kubernetes-validations: [{rule: "format.dns1123Label().validate(self.s).hasValue() && format.named('a') == format.named('b').or(optional.none()) || true"}]
      - x-kubernetes-validations: [{rule: "format.dns1123Label().validate(self.s).hasValue() && format.uri() == format.uuid() && isSemver(self.s)"}]
      - x-kubernetes-validations: [{rule: "type(self.ios) == string ? self.ios.matches('^[0-9]+%$') : self.ios < 100 && dyn(self.s) + self.ios == 'a'"}]
      - x-kubernetes-validations: [{rule: "self.at + duration('1s') > self.at && self.at == self.at && self.choice.contains('a') && self.blob == self.blob"}]
      - x-kubernetes-validations: [{rule: "self.rows.all(r, r.few.all(x, r.many.size() > 0))"}]
      - x-kubernetes-validations: [{rule: "self.rows.all(r, r.many.all(x, r.few.size() > 0))"}]
      - x-kubernetes-validations: [{rule: "self.rows.all(a, self.rows.exists_one(b, a.few == b.few && a == b))"}]
      - x-kubernetes-validations: [{rule: "self.?s.value().contains('a')"}]
      - x-kubernetes-validations: [{rule: "string(self.i).contains('a')"}]
  - create: *definition
    name: unbounded
    dryRun: true
    compare: errors
    at: /spec/versions/0/schema/openAPIV3Schema/properties/spec
    each:
      - {maxItems: null, items: {x-kubernetes-validations: [{rule: "self.s == self.t && self.i == 1"}]}}
      - {maxItems: null, items: {required: [s, i, at], x-kubernetes-validations: [{rule: "self.s.contains(self.s)"}]}}
      - {maxItems: null, x-kubernetes-validations: [{rule: "self.all(x, x.s.contains('a'))"}]}
      - {maxItems: 40, items: {properties: {s: {maxLength: null, x-kubernetes-validations: [{rule: "self.contains('a')"}]}}}}
      - {maxItems: 9, items: {properties: {m: {maxProperties: null, x-kubernetes-validations: [{rule: "self.all(k, true)"}]}}}}
      - {items: {properties: {m: {additionalProperties: {x-kubernetes-validations: [{rule: "self.contains('a')"}]}}}}}
      - {x-kubernetes-validations: [{rule: "true", messageExpression: "string(self.map(x, x.i).size())"}]}
      - {x-kubernetes-validations: [{rule: "true", messageExpression: "'item ' + string(self[0].i)"}]}
      - x-kubernetes-validations:
          - rule: self.all(x, x.i > 0 && x.i > 0 && x.i > 0 && x.i > 0 && x.i > 0)
          - rule: self.all(x, x.i > 0 && x.i > 0 && x.i > 0 && x.i > 0 && x.i > 0 && x.i > 0)
          - rule: self.all(x, x.i > 0 && x.i > 0 && x.i > 0 && x.i > 0 && x.i > 0 && x.i > 0 && x.i > 0)
          - rule: self.all(x, x.i > 0 && x.i > 0 && x.i > 0 && x.i > 0 && x.i > 0 && x.i > 0 && x.i > 0 && x.i > 0)
          - rule: self.all(x, x.i > 0 && x.i > 0 && x.i > 0 && x.i > 0 && x.i > 0 && x.i > 0 && x.i > 0 && x.i > 0 && x.i > 0)
          - rule: self.size() > 0
