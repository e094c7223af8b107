# How a rule that does not compile is refused.
define:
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
                  type: object
                  properties:
                    s: {type: string, maxLength: 8}
                    i: {type: integer}
                    d: {type: number}
                    a__b: {type: integer}
                    ios: {x-kubernetes-int-or-string: true}
                    free: {x-kubernetes-preserve-unknown-fields: true}
                    l: {type: array, maxItems: 8, items: {type: integer}}
                    m: {type: object, maxProperties: 8, additionalProperties: {type: integer}}
steps:
  - create: *definition
    name: syntax
    dryRun: true
    compare: errors
    at: /spec/versions/0/schema/openAPIV3Schema/properties/spec
    each:
      - x-kubernetes-validations: [{rule: "self.s =="}]
      - x-kubernetes-validations: [{rule: "self.s = 'a'"}]
      - x-kubernetes-validations: [{rule: "self.i > 1 & true"}]
      - x-kubernetes-validations: [{rule: "self.i > 1 | true"}]
      - x-kubernetes-validations: [{rule: "self.i > 1 and true"}]
      - x-kubernetes-validations: [{rule: "self.i 1"}]
      - x-kubernetes-validations: [{rule: "(self.i > 1"}]
      - x-kubernetes-validations: [{rule: "self.i > 1)"}]
      - x-kubernetes-validations: [{rule: "self.l[0 == 1"}]
      - x-kubernetes-validations: [{rule: "self.s.startsWith('a'"}]
      - x-kubernetes-validations: [{rule: "self.s.startsWith('a',)"}]
      - x-kubernetes-validations: [{rule: "self.s.startsWith('a' 'b')"}]
      - x-kubernetes-validations: [{rule: "self.s == 'a"}]
      - x-kubernetes-validations:
          - rule: |-
              self.s == '\q'
      - x-kubernetes-validations: [{rule: "self.s === 'a'"}]
      - x-kubernetes-validations: [{rule: "self."}]
      - x-kubernetes-validations: [{rule: "self.1"}]
      - x-kubernetes-validations: [{rule: "self.true"}]
      - x-kubernetes-validations: [{rule: "self.in == 1"}]
      - x-kubernetes-validations: [{rule: "self..s"}]
      - x-kubernetes-validations: [{rule: "self.i > > 1"}]
      - x-kubernetes-validations: [{rule: "&& true"}]
      - x-kubernetes-validations: [{rule: "self.i > 1 ? true"}]
      - x-kubernetes-validations: [{rule: "self.i > 1 ? true false"}]
      - x-kubernetes-validations: [{rule: "[1, 2"}]
      - x-kubernetes-validations: [{rule: "[1 2] == []"}]
      - x-kubernetes-validations: [{rule: "{'a' 1} == {}"}]
      - x-kubernetes-validations: [{rule: "{'a': 1 == {}"}]
      - x-kubernetes-validations: [{rule: "size("}]
      - x-kubernetes-validations: [{rule: "self.s == 'é' && $"}]
      - x-kubernetes-validations: [{rule: "if"}]
      - x-kubernetes-validations: [{rule: "self.i == 9223372036854775808"}]
      - x-kubernetes-validations: [{rule: "self.d == 1e999"}]
      - x-kubernetes-validations: [{rule: "this is not CEL"}]
      - x-kubernetes-validations: [{rule: "self.a-b == 1"}]
      - x-kubernetes-validations: [{rule: "!-1"}]
  - create: *definition
    name: macros
    dryRun: true
    compare: errors
    at: /spec/versions/0/schema/openAPIV3Schema/properties/spec
    each:
      - x-kubernetes-validations: [{rule: "has(self)"}]
      - x-kubernetes-validations: [{rule: "has(self.m['a'])"}]
      - x-kubernetes-validations: [{rule: "has(self.?s)"}]
      - x-kubernetes-validations: [{rule: "self.l.all(1, true)"}]
      - x-kubernetes-validations: [{rule: "self.l.map(x.y, 1) == []"}]
      - x-kubernetes-validations: [{rule: "self.l.all(x, x, true)"}]
      - x-kubernetes-validations: [{rule: "self.l.all(x)"}]
      - x-kubernetes-validations: [{rule: "self.?s.optMap(1, 1).hasValue()"}]
      - x-kubernetes-validations: [{rule: "self.l.all(x, x)"}]
      - x-kubernetes-validations: [{rule: "self.l.exists_one(x, x)"}]
      - x-kubernetes-validations: [{rule: "self.l.filter(x, x) == []"}]
      - x-kubernetes-validations: [{rule: "self.l.map(x, x, 'a') == []"}]
      - x-kubernetes-validations: [{rule: "self.i.all(x, true)"}]
      - x-kubernetes-validations: [{rule: "self.l.transformMapEntry(i, v, v) == {}"}]
      - x-kubernetes-validations: [{rule: "self.i.optMap(x, x).hasValue()"}]
      - x-kubernetes-validations: [{rule: "self.l.all(x, true) && x == 1"}]
  - create: *definition
    name: types
    dryRun: true
    compare: errors
    at: /spec/versions/0/schema/openAPIV3Schema/properties/spec
    each:
      - x-kubernetes-validations: [{rule: "self.nope == 1"}]
      - x-kubernetes-validations: [{rule: "has(self.nope)"}]
      - x-kubernetes-validations: [{rule: "self.?nope.hasValue()"}]
      - x-kubernetes-validations: [{rule: "self.free == 1"}]
      - x-kubernetes-validations: [{rule: "self.a__b == 1"}]
      - x-kubernetes-validations: [{rule: "self.s.length == 1"}]
      - x-kubernetes-validations: [{rule: "nope"}]
      - x-kubernetes-validations: [{rule: "nope.a == 1"}]
      - x-kubernetes-validations: [{rule: "nope(self.s)"}]
      - x-kubernetes-validations: [{rule: "self.s.nope()"}]
      - x-kubernetes-validations: [{rule: "Nope{a: 1} == 1"}]
      - x-kubernetes-validations: [{rule: "self.i == 'a'"}]
      - x-kubernetes-validations: [{rule: "self.i == 1.0"}]
      - x-kubernetes-validations: [{rule: "self.i == 1u"}]
      - x-kubernetes-validations: [{rule: "self.i + 1.0 > 1"}]
      - x-kubernetes-validations: [{rule: "self.s == null"}]
      - x-kubernetes-validations: [{rule: "self.l == null"}]
      - x-kubernetes-validations: [{rule: "self.l == ['a']"}]
      - x-kubernetes-validations: [{rule: "self.m[1] == 1"}]
      - x-kubernetes-validations: [{rule: "self.l['a'] == 1"}]
      - x-kubernetes-validations: [{rule: "self['s'] == 'a'"}]
      - x-kubernetes-validations: [{rule: "'a' in self.l"}]
      - x-kubernetes-validations: [{rule: "'s' in self"}]
      - x-kubernetes-validations: [{rule: "self.i && true"}]
      - x-kubernetes-validations: [{rule: "true || self.s || self.l"}]
      - x-kubernetes-validations: [{rule: "!self.s"}]
      - x-kubernetes-validations: [{rule: "self.i ? true : false"}]
      - x-kubernetes-validations: [{rule: "(true ? 1 : 'a') == 1"}]
      - x-kubernetes-validations: [{rule: "size(self.i) == 1"}]
      - x-kubernetes-validations: [{rule: "size(self) == 1"}]
      - x-kubernetes-validations: [{rule: "self.s.contains(1)"}]
      - x-kubernetes-validations: [{rule: "self.s.size(1) == 1"}]
      - x-kubernetes-validations: [{rule: "contains(self.s, 'a')"}]
      - x-kubernetes-validations: [{rule: "self.?s == 'a'"}]
      - x-kubernetes-validations: [{rule: "self.?s.orValue(1) == 1"}]
      - x-kubernetes-validations: [{rule: "[?1] == []"}]
      - x-kubernetes-validations: [{rule: "duration('1s') > 1"}]
      - x-kubernetes-validations: [{rule: "timestamp(0) + timestamp(0) > timestamp(0)"}]
      - x-kubernetes-validations: [{rule: "type(self.i) == 'int'"}]
      - x-kubernetes-validations: [{rule: "quantity('1') > quantity('2')"}]
      - x-kubernetes-validations: [{rule: "quantity('1').sign() == 1"}]
      - x-kubernetes-validations: [{rule: "quantity('1').a == 1"}]
      - x-kubernetes-validations: [{rule: "ip('::1').a == 1"}]
      - x-kubernetes-validations: [{rule: "url('/').getHost(1) == ''"}]
      - x-kubernetes-validations: [{rule: "self.nope + 1 == self.s.nope2"}]
      - x-kubernetes-validations: [{rule: "self.i"}]
      - x-kubernetes-validations: [{rule: "self.ios"}]
      - x-kubernetes-validations: [{rule: "oldSelf.nope"}]
  - create: *definition
    name: libraries that are left out
    dryRun: true
    compare: errors
    at: /spec/versions/0/schema/openAPIV3Schema/properties/spec
    each:
      - x-kubernetes-validations: [{rule: "self.l.sort() == []"}]
      - x-kubernetes-validations: [{rule: "self.l.sortBy(x, x) == []"}]
      - x-kubernetes-validations: [{rule: "self.l.distinct() == []"}]
      - x-kubernetes-validations: [{rule: "self.l.slice(0, 1) == []"}]
      - x-kubernetes-validations: [{rule: "lists.range(1) == []"}]
      - x-kubernetes-validations: [{rule: "self.s.reverse() == ''"}]
      - x-kubernetes-validations: [{rule: "cel.bind(x, 1, x == 1)"}]
      - x-kubernetes-validations: [{rule: "math.greatest(1, 2) == 2"}]
      - x-kubernetes-validations: [{rule: "base64.encode(b'a') == ''"}]
      - x-kubernetes-validations: [{rule: "authorizer.path('/').check('get').allowed()"}]
  - create: *definition
    name: literals
    dryRun: true
    compare: errors
    at: /spec/versions/0/schema/openAPIV3Schema/properties/spec
    each:
      - x-kubernetes-validations: [{rule: "[1, 'a'].size() == 2"}]
      - x-kubernetes-validations: [{rule: "[1, self.ios].size() == 2"}]
      - x-kubernetes-validations: [{rule: "[[1], ['a']].size() == 2"}]
      - x-kubernetes-validations: [{rule: "{'a': 1, 2: 'b'}.size() == 2"}]
      - x-kubernetes-validations: [{rule: "[int, string].size() == 2"}]
      - x-kubernetes-validations: [{rule: "[null, 1].size() == 2"}]
      - x-kubernetes-validations: [{rule: "duration('1d') > duration('1s')"}]
      - x-kubernetes-validations: [{rule: "timestamp('2020-01-01') > timestamp(0)"}]
      - x-kubernetes-validations: [{rule: "self.s.matches('(')"}]
      - x-kubernetes-validations: [{rule: "self.s.matches('(?=a)')"}]
      - x-kubernetes-validations: [{rule: "matches(self.s, '(')"}]
      - x-kubernetes-validations: [{rule: "self.s.find('[') == ''"}]
      - x-kubernetes-validations: [{rule: "int('a') == 1"}]
      - x-kubernetes-validations: [{rule: "uint(-1) == 1u"}]
      - x-kubernetes-validations: [{rule: "'%d'.format(['a']) == ''"}]
      - x-kubernetes-validations: [{rule: "'%f'.format([1]) == ''"}]
      - x-kubernetes-validations: [{rule: "'%s %s'.format([1]) == ''"}]
      - x-kubernetes-validations: [{rule: "'%s'.format([1, 2]) == ''"}]
      - x-kubernetes-validations: [{rule: "'%z'.format([1]) == ''"}]
      - x-kubernetes-validations: [{rule: "'%.f'.format([1.0]) == ''"}]
      - x-kubernetes-validations: [{rule: "'%'.format([1]) == ''"}]
      - x-kubernetes-validations: [{rule: "'%s'.format([self]) == ''"}]
      - x-kubernetes-validations: [{rule: "'%s'.format([[self.?s]]) == ''"}]
  - create: *definition
    name: accepted
    dryRun: true
    compare: errors
    at: /spec/versions/0/schema/openAPIV3Schema/properties/spec
    each:
      - x-kubernetes-validations: [{rule: "[[], [1]].size() == 2 && [].size() == 0 && {}.size() == 0 && [] + [1] == [1]"}]
      - x-kubernetes-validations: [{rule: "[].all(x, x.a == 1) && {}.all(k, v, k == v) && [[]].all(x, x.all(y, y > 1))"}]
      - x-kubernetes-validations: [{rule: "self == null || duration('1s') == null || self.?s == null || ip('::1') == null"}]
      - x-kubernetes-validations: [{rule: "(true ? self : null) == self && (true ? [] : [1])[0] == 1 && (true ? optional.none() : self.?i).hasValue()"}]
      - x-kubernetes-validations: [{rule: ".self.i == 1 // a comment"}]
      - x-kubernetes-validations: [{rule: "type(self.ios) == string ? self.ios == '1%' : self.ios < 1"}]
known:
  - {requests: "syntax *self.in == 1*", reason: The parser stops at its first error.}
  - {requests: 'syntax *"size("*', reason: The list of expected tokens lacks the closing parenthesis.}
  - {requests: "types *self?'s'? ==*", reason: &nonce The real server names the type of self after the clock.}
  - {requests: "types *'s' in self\"*", reason: *nonce}
  - {requests: "types *size(self) ==*", reason: *nonce}
  - {requests: "literals *format(?self?)*", reason: *nonce}
