# What expressions come to. A rule that is true leaves no cause, so each list ends in ones that fail.
define:
  - &string {type: string, maxLength: 40}
  - &strings {type: array, maxItems: 8, items: *string}
  - &ints {type: array, maxItems: 8, items: {type: integer}}
  - &port {type: object, required: [name], properties: {name: *string, port: {type: integer}}}
  - &ports {type: array, maxItems: 4, x-kubernetes-list-type: map, x-kubernetes-list-map-keys: [name], items: *port}
  - &set {type: array, maxItems: 4, x-kubernetes-list-type: set, items: *string}
  - &fields
    s: *string
    e: *string
    absent: *string
    i: {type: integer}
    z: {type: integer}
    d: {type: number}
    l: *ints
    none: *ints
    words: *strings
    m: {type: object, maxProperties: 4, additionalProperties: {type: integer}}
    ios: {x-kubernetes-int-or-string: true, maxLength: 8}
    sos: {x-kubernetes-int-or-string: true, maxLength: 8}
  - &values {s: héllo wörld, e: "", i: 7, z: 0, d: 2, l: [3, 1, 2], none: [], words: [b, a, b], m: {a: 1, b: 2}, ios: 5, sos: 50%}
steps:
  - create:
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
                  operators:
                    type: object
                    properties: *fields
                    x-kubernetes-validations:
                      - rule: "1 + 2 * 3 - 4 / 2 % 3 == 5 && -7 / 2 == -3 && -7 % 2 == -1 && --self.i == 7 && !!true"
                      - rule: "0x1F == 31 && 0xFFu == 255u && .5 == 5e-1 && 1e3 == 1000.0 && -9223372036854775808 < 0"
                      - rule: |-
                          '\x41\101\u0041\U00000041' == 'AAAA' && r'\n' == '\\n' && """a"b""" == 'a"b' && size(b'\xff') == 1
                      - rule: "1 < 1.5 && 2u > 1 && 2.0 >= 2u && dyn(1) == 1.0 && dyn(1u) == 1 && false < true && b'a' < b'b' && 'a' < 'é'"
                      - rule: "dyn(1) != 'a' && dyn([1]) == [1.0] && dyn({1: 2}) == {1u: 2u} && dyn(self.s) != null"
                      - rule: "self.d / 0.0 > 1e308 && self.d == 2.0 && type(self.d) == double"
                      - rule: "true || self.absent == 'a'"
                      - rule: "self.absent == 'a' || true"
                      - rule: "!(self.absent == 'a' && false)"
                      - rule: "2 in self.l && !(4 in self.l) && 'a' in self.m && dyn(2.0) in [1, 2] && !(1 in [])"
                      - rule: "self.l[0] == 3 && [3, 1][dyn(1u)] == 1 && [3, 1][dyn(1.0)] == 1 && self.m['b'] == self.m.b && {true: 1}[true] == 1"
                      - rule: "(self.l + [4])[3] == 4 && b'a' + b'b' == b'ab' && [1, 2,] == [1, 2] && {'a': 1,}.a == 1"
                      - rule: "type(self.ios) == int && type(self.sos) == string && self.ios > 4 && self.sos.endsWith('%')"
                      - rule: "type(self.l) == list && type(self.m) == map && type(null) == null_type && type(int) == type && type(self) == map"
                      - rule: "type(duration('1s')) == google.protobuf.Duration && type(optional.none()) == optional_type && type(ip('::1')) == net.IP"
                      - rule: "has(self.s) && !has(self.absent) && has(self.m.a) && !has(self.m.c) && !has(self.ios.a)"
                      - rule: "self.i > 7 ? true : false"
                      - rule: "self.absent == 'a'"
                      - rule: "self.absent == 'a' || self.m.c == 1"
                      - rule: "self.m['c'] == 1"
                      - rule: "self.l[3] == 1"
                      - rule: "self.l[-1] == 1"
                      - rule: "self.l[dyn(1u)] == 1"
                      - rule: "dyn(self.m) == 1"
                      - rule: "[1][self.i] == 1"
                      - rule: "(self.l + self.l)[self.i] == 1"
                      - rule: "self.l[dyn(0.5)] == 1"
                      - rule: "self.l[self.sos] == 1"
                      - rule: "self.ios.a == 1"
                      - rule: "self.i / self.z == 1"
                      - rule: "self.i % self.z == 1"
                      - rule: "self.i * 9223372036854775807 == 1"
                      - rule: "-9223372036854775808 - self.i == 1"
                      - rule: "uint(self.z) - 1u == 1u"
                      - rule: "self.sos > 4"
                      - rule: "self.ios + 'a' == 'a'"
                      - rule: "self.sos - 1 == 1"
                      - rule: "self.sos * 2 == 1"
                      - rule: "dyn(self.d) % 2 == 1"
                      - rule: "dyn(self.m) + 1 == 1"
                      - rule: "dyn(self.l) < 1"
                      - rule: "dyn(null) < 1"
                      - rule: "-self.sos == 1"
                      - rule: "!self.ios"
                      - rule: "!dyn(self.l)"
                      - rule: "self.ios || false"
                      - rule: "self.ios ? true : true"
                      - rule: "1 in self.ios"
                      - rule: "size(self.ios) == 1"
                      - rule: "self.ios.startsWith('5')"
                      - rule: "self.s.contains(self.ios)"
                      - rule: "self.ios.matches('5')"
                      - rule: "self.ios.matches(self.s)"
                      - rule: "self.ios.lowerAscii() == ''"
                      - rule: "self.s.indexOf(self.ios) == 1"
                      - rule: "0.0 / double(self.z) < 1.0"
                      - rule: "dyn(self.l) == 1"
                      - rule: "dyn(self.m) != 1"
                  conversions:
                    type: object
                    properties: *fields
                    x-kubernetes-validations:
                      - rule: "int('-12') == -12 && int(2.9) == 2 && int(3u) == 3 && uint('7') == 7u && uint(2.5) == 2u && double('1e2') == 100.0"
                      - rule: "bool('True') && !bool('0') && string(true) == 'true' && string(b'é') == 'é' && bytes('é').size() == 2 && string(5u) == '5'"
                      - rule: "string(self.d) == '2' && string(1e6) == '1e+06' && string(123456.5) == '123456.5' && string(0.00001) == '1e-05'"
                      - rule: "string(1e21) == '1e+21' && string(100000.0) == '100000' && string(self.d / 0.0) == '+Inf'"
                      - rule: "string(duration('1h30m')) == '5400s' && string(duration('1.5ms')) == '0.0015s' && int(duration('1s')) == 1000000000"
                      - rule: "string(timestamp('2020-02-29T01:02:03.50+01:00')) == '2020-02-29T01:02:03.5+01:00' && int(timestamp('1970-01-02T00:00:00Z')) == 86400"
                      - rule: "string(timestamp(0)) == '1970-01-01T00:00:00Z' && timestamp('9999-12-31T23:59:59Z') > timestamp('0001-01-01T00:00:00Z')"
                      - rule: "timestamp('2020-01-01T00:00:00Z') + duration('24h') - timestamp('2020-01-01T12:00:00Z') == duration('12h')"
                      - rule: "[timestamp('2021-03-14T23:04:05.678Z')].all(t, [t.getFullYear(), t.getMonth(), t.getDate(), t.getDayOfMonth(), t.getDayOfWeek(), t.getDayOfYear()] == [2021, 2, 14, 13, 0, 72])"
                      - rule: "[timestamp('2021-03-14T23:04:05.678+02:00')].all(t, [t.getHours(), t.getMinutes(), t.getSeconds(), t.getMilliseconds()] == [21, 4, 5, 678])"
                      - rule: "[timestamp('2021-07-01T12:00:00Z')].all(t, t.getHours('Europe/Paris') == 14 && t.getMinutes('-03:30') == 30 && t.getDate('+13:00') == 2)"
                      - rule: "[duration('-1h30m1.5s')].all(d, [d.getHours(), d.getMinutes(), d.getSeconds(), d.getMilliseconds()] == [-1, -90, -5401, -5401500])"
                      - rule: "int(self.s) == 1"
                      - rule: "uint(-self.i) == 1u"
                      - rule: "uint(self.d - 3.0) == 1u"
                      - rule: "int(self.d * 1e300) == 1"
                      - rule: "double(self.s) == 1.0"
                      - rule: "bool(self.s)"
                      - rule: "duration(self.s) == duration('1s')"
                      - rule: "duration(self.i) == duration('7ns')"
                      - rule: "timestamp(self.s) == timestamp(0)"
                      - rule: "timestamp(self.i * 100000000000) == timestamp(0)"
                      - rule: "timestamp('9999-12-31T23:59:59Z') + duration('1h') == timestamp(0)"
                      - rule: "timestamp('9999-12-31T23:59:59Z') - timestamp(0) == duration('1s')"
                      - rule: "duration('2000000h') + duration('2000000h') == duration('1s')"
                      - rule: "timestamp(0).getHours(self.s) == 0"
                      - rule: |-
                          string(b'\xff' + bytes(self.e)) == ''
                      - rule: "int(dyn(self.l)) == 1"
                  macros:
                    type: object
                    properties: *fields
                    x-kubernetes-validations:
                      - rule: "self.l.all(x, x > 0) && self.l.exists(x, x == 2) && self.l.exists_one(x, x == 1) && !self.words.exists_one(x, x == 'b')"
                      - rule: "self.none.all(x, false) && !self.none.exists(x, true) && self.m.all(k, self.m[k] > 0)"
                      - rule: "self.l.map(x, x * 2) == [6, 2, 4] && self.l.map(x, x > 1, x) == [3, 2] && self.l.filter(x, x < 3) == [1, 2]"
                      - rule: "self.l.all(x, self.words.exists(x, x == 'a')) && self.l.map(self, self + 1)[0] == 4"
                      - rule: "[0, 1].exists(x, 1 / x == 1) && ![0, 2].all(x, 1 / x == 1)"
                      - rule: "self.l.all(i, v, self.l[i] == v) && self.m.exists(k, v, k == 'b' && v == 2) && self.l.existsOne(i, v, i == v - 3)"
                      - rule: "self.l.transformList(i, v, i + v) == [3, 2, 4] && self.l.transformList(i, v, i > 0, v) == [1, 2]"
                      - rule: "self.m.transformMap(k, v, v * 2) == {'a': 2, 'b': 4} && self.l.transformMap(i, v, i == 0, v) == {0: 3}"
                      - rule: "self.m.transformMapEntry(k, v, {v: k}) == {1: 'a', 2: 'b'}"
                      - rule: "self.?s.hasValue() && self.?absent.orValue('x') == 'x' && self.?absent.or(self.?e).value() == '' && self.?m.a == optional.of(1)"
                      - rule: "!self.m[?'c'].hasValue() && self.l[?0].value() == 3 && !self.l[?9].hasValue() && self.?l[1] == optional.of(1) && !has(self.?m.c)"
                      - rule: "[?self.?absent, ?self.?e] == [''] && {?'a': self.?absent, ?'b': self.?e} == {'b': ''}"
                      - rule: "self.?i.optMap(x, x + 1).value() == 8 && !self.?absent.optMap(x, size(x)).hasValue() && !self.?m.optFlatMap(x, x.?c).hasValue()"
                      - rule: "!optional.ofNonZeroValue(self.e).hasValue() && optional.ofNonZeroValue(self.none).hasValue() && !optional.ofNonZeroValue([]).hasValue() && optional.ofNonZeroValue(self.i).hasValue()"
                      - rule: "self.l.first() == optional.of(3) && self.l.last().value() == 2 && !self.none.last().hasValue()"
                      - rule: "optional.unwrap([self.?e, self.?absent]) == [''] && [self.?i].unwrapOpt() == [7]"
                      - rule: "[0, 1].all(x, 1 / x == 1)"
                      - rule: "[0, 1].exists_one(x, 1 / x == 1)"
                      - rule: "[0, 1].map(x, 1 / x).size() == 2"
                      - rule: "dyn(self.i).all(x, true)"
                      - rule: "self.l.all(x, dyn(x))"
                      - rule: "self.words.transformMapEntry(i, v, {v: i}).size() == 2"
                      - rule: "self.?absent.value() == ''"
                  lists:
                    type: object
                    properties: *fields
                    x-kubernetes-validations:
                      - rule: "[1, 2, 2].isSorted() && !self.words.isSorted() && self.none.isSorted() && self.l.min() == 1 && self.words.max() == 'b'"
                      - rule: "self.l.sum() == 6 && self.none.sum() == 0 && [0.5, 1.0].sum() == 1.5 && [duration('1s'), duration('1m')].sum() == duration('61s')"
                      - rule: "self.words.indexOf('b') == 0 && self.words.lastIndexOf('b') == 2 && self.l.indexOf(9) == -1 && dyn([1.5]).sum() == 1.5"
                      - rule: "sets.contains(self.l, [1, 1]) && !sets.contains([], [1]) && sets.equivalent(self.words, ['a', 'b']) && !sets.intersects(self.l, [4])"
                      - rule: "self.none.min() == 0"
                      - rule: "self.none.max() == 0"
                      - rule: "dyn(self.words).sum() == 0"
                      - rule: "[9223372036854775807, self.i].sum() == 0"
                  strings:
                    type: object
                    properties: *fields
                    x-kubernetes-validations:
                      - rule: "size(self.s) == 11 && self.s.charAt(1) == 'é' && self.s.charAt(11) == '' && self.s.contains('o w') && self.s.startsWith('')"
                      - rule: "self.s.indexOf('l') == 2 && self.s.indexOf('l', 4) == 9 && self.s.lastIndexOf('l') == 9 && self.s.lastIndexOf('l', 8) == 3"
                      - rule: "self.s.indexOf('') == 0 && self.s.lastIndexOf('') == 11 && self.s.indexOf('l', 30) == -1 && self.s.lastIndexOf('l', 11) == -1 && self.e.lastIndexOf('a') == -1"
                      - rule: |-
                          self.s.upperAscii() == 'HéLLO WöRLD' && 'ÀB'.lowerAscii() == 'Àb' && ' \ta\u00a0\n'.trim() == 'a'
                      - rule: "self.s.substring(7) == 'örld' && self.s.substring(1, 2) == 'é' && self.s.substring(11, 11) == ''"
                      - rule: "self.s.replace('l', 'L', 2) == 'héLLo wörld' && 'aé'.replace('', '-') == '-a-é-' && 'aa'.replace('a', '', 0) == 'aa' && 'aa'.replace('a', 'b', -1) == 'bb'"
                      - rule: "'a,b,'.split(',') == ['a', 'b', ''] && 'a,b,c'.split(',', 2) == ['a', 'b,c'] && 'a'.split(',', 0) == [] && self.e.split(',') == ['']"
                      - rule: "'aéb'.split('') == ['a', 'é', 'b'] && 'aéb'.split('', 2) == ['a', 'éb'] && self.e.split('') == []"
                      - rule: |-
                          self.words.join() == 'bab' && self.words.join(', ') == 'b, a, b' && strings.quote('a"\n\\é') == '"a\\"\\n\\\\é"'
                      - rule: "'%s %d %s %s%%'.format([self.s, self.i, true, null]) == 'héllo wörld 7 true null%'"
                      - rule: |-
                          '%s'.format([[1, 'a', 1.5, b'b', duration('1s'), {'b': [], 'a': null}]]) == '[1, "a", 1.500000, b"b", duration("1s"), {"a":null, "b":[]}]'
                      - rule: |-
                          '%b %o %x %X %x %b'.format([5, 8u, -255, 'az', b'\x01', true]) == '101 10 -ff 617A 01 1'
                      - rule: "'%f %.2f %.0f %f'.format([1.5, -1234567.891, 2.5, 'Infinity']) == '1.500000 -1,234,567.89 2 ∞'"
                      - rule: |-
                          '%e %.2e'.format([1052.0328, 0.001]) == '1.052033×10⁰³ 1.000000×10⁻⁰³'
                      - rule: |-
                          self.s.matches('^h.llo') && !self.s.matches('^\\w+ ') && self.s.matches('^\\pL+\\s\\p{Latin}+$') && matches('a', 'A|a') && self.s.matches('(?i)HÉ')
                      - rule: |-
                          'a{'.matches('^a{$') && 'a{,2}'.matches('^a{,2}$') && '['.matches('[[]') && '&'.matches('[a&&b]') && '<'.matches('\\<') && ']'.matches('[]a]')
                      - rule: |-
                          'a.b'.matches('^\\Qa.b\\E$') && '-'.matches('[\\w-.]') && 'A'.matches('\\101') && 'a'.matches('^[[:alpha:]]\\z') && !'a\n'.matches('a$') && 'é'.matches('^[^\\d]$')
                      - rule: |-
                          'ab'.matches('(?P<x>a)(?<y>b)') && 'a b'.matches('a\\b') && !'٣'.matches('\\d') && 'a/b'.matches('a\\/b') && '.'.matches('[+--/.]') && 'a#b c'.matches('a#b c')
                      - rule: "'a1b22'.find('[0-9]+') == '1' && 'a'.find('b') == '' && 'a1b22'.findAll('[0-9]+') == ['1', '22'] && 'a1b22'.findAll('[0-9]', 2) == ['1', '2'] && 'baab'.findAll('a*') == ['', 'aa', '']"
                      - rule: "self.s.charAt(12) == ''"
                      - rule: "self.s.indexOf('l', -1) == 0"
                      - rule: "self.s.substring(3, 2) == ''"
                      - rule: "self.s.substring(12) == ''"
                      - rule: "self.s.substring(0, 12) == ''"
                      - rule: "dyn(self.l).join() == ''"
                      - rule: "dyn([dyn('a'), dyn(1)]).join() == ''"
                      - rule: "'%d'.format([self.sos]) == ''"
                      - rule: "'%f'.format([self.sos]) == ''"
                      - rule: "(self.e + '%s %s').format([1]) == ''"
                      - rule: "(self.e + '%z').format([1]) == ''"
                      - rule: "self.s.matches(self.e + '(')"
                      - rule: "self.s.matches(self.e + 'a**')"
                      - rule: "self.s.matches(self.e + '[a')"
                      - rule: "self.s.matches(self.e + '[z-a]')"
                      - rule: "self.s.matches(self.e + '(?=a)')"
                      - rule: "self.s.matches(self.e + '(?<!a)')"
                      - rule: |-
                          self.s.matches(self.e + '(a)\\1')
                      - rule: |-
                          self.s.matches(self.e + '\\Z')
                      - rule: "self.s.matches(self.e + 'a{1001}')"
                      - rule: "self.s.matches(self.e + '*')"
                      - rule: |-
                          self.s.matches(self.e + '\\p{Nope}')
                      - rule: "self.s.find(self.e + ')') == ''"
                  urls:
                    type: object
                    properties: *fields
                    x-kubernetes-validations:
                      - rule: "[url('HTTPS://me@Example.com:8443/a b/é?k=1&k=a+b&j#top')].all(u, [u.getScheme(), u.getHost(), u.getHostname(), u.getPort(), u.getEscapedPath()] == ['https', 'Example.com:8443', 'Example.com', '8443', '/a%20b/%C3%A9'])"
                      - rule: "url('https://a/?k=1&k=a+b&j&bad=%zz&x;y#top').getQuery() == {'k': ['1', 'a b'], 'j': ['']} && url('/a%2Fb').getEscapedPath() == '/a%2Fb'"
                      - rule: "url('https://[::1]:80/').getHostname() == '::1' && url('https://[::1]').getHost() == '[::1]' && url('/p').getHost() == '' && url('//a/b').getHost() == 'a'"
                      - rule: "isURL('mailto:a@b') && isURL('*') && isURL('http://') && !isURL('a/b') && !isURL('') && !isURL('https://a:b/') && !isURL('https://a#b') && !isURL('../a')"
                      - rule: "url('https://a/b') == url('https://a/b') && url('https://a/b') != url('https://a/c')"
                      - rule: "url(self.s).getHost() == ''"
                      - rule: "url(self.e).getHost() == ''"
                      - rule: "url('https://a b/').getHost() == ''"
                      - rule: "url('https://a:b/').getHost() == ''"
                      - rule: "url('https://[::1/').getHost() == ''"
                      - rule: "url('/%zz').getHost() == ''"
                      - rule: "url(':a').getHost() == ''"
                  quantities:
                    type: object
                    properties: *fields
                    x-kubernetes-validations:
                      - rule: "quantity('1Ki') == quantity('1024') && quantity('1k').isGreaterThan(quantity('999')) && quantity('1m').isLessThan(quantity('1')) && quantity('1').compareTo(quantity('2')) == -1"
                      - rule: "quantity('50k').add(20).sub(quantity('100k')).sub(-50000).asInteger() == 20 && quantity('500m').asApproximateFloat() == 0.5 && sign(quantity('-1')) == -1"
                      - rule: "['1', '1.5k', '2Gi', '1e3', '+1', '9E', '99Ti'].all(q, quantity(q).isInteger())"
                      - rule: "!['1000m', '1.0', '1.5Gi', '10E', '100Ti', '1Pi', '1e-1', '9999999999999999999'].exists(q, quantity(q).isInteger())"
                      - rule: "['1.', '.5', 'Ki', '-', '1E', '1e+3', '0n'].all(q, isQuantity(q)) && !['', '1 ', '1KB', '1K', '1.2.3', '1e', 'a'].exists(q, isQuantity(q))"
                      - rule: "quantity('1.5').asInteger() == 1"
                      - rule: "quantity('1 Gi').isInteger()"
                      - rule: "quantity('1K').isInteger()"
                      - rule: "semver('1.2.3-a.1+b').major() == 1 && semver('1.2.3').minor() == 2 && semver('1.2.3').patch() == 3 && semver('1.0.0+a') == semver('1.0.0+b')"
                      - rule: "semver('1.0.0-a').isLessThan(semver('1.0.0')) && semver('1.0.0-a.10').isGreaterThan(semver('1.0.0-a.9')) && semver('1.0.0-1').compareTo(semver('1.0.0-a')) == -1"
                      - rule: "!isSemver('v1.0.0') && isSemver('v1.0', true) && semver('01.02', true) == semver('1.2.0') && !isSemver('1.0-a', true) && !isSemver('1.0.0-01')"
                      - rule: "semver('1.0').major() == 1"
                      - rule: "semver('v1.0.0').major() == 1"
                      - rule: "semver('1.01.0').major() == 1"
                      - rule: "semver('1.0.0-').major() == 1"
                      - rule: "semver('1.0.0+a_b').major() == 1"
                      - rule: "semver('1..0').major() == 1"
                  addresses:
                    type: object
                    properties: *fields
                    x-kubernetes-validations:
                      - rule: "ip('10.0.0.1').family() == 4 && ip('::1').family() == 6 && ip('::1').isLoopback() && ip('0.0.0.0').isUnspecified() && string(ip('2001:DB8:0::1')) == '2001:db8::1'"
                      - rule: "ip('224.0.0.1').isLinkLocalMulticast() && ip('ff02::1').isLinkLocalMulticast() && ip('169.254.0.1').isLinkLocalUnicast() && ip('fe80::1').isLinkLocalUnicast()"
                      - rule: "ip('192.168.0.1').isGlobalUnicast() && !ip('255.255.255.255').isGlobalUnicast() && !ip('ff00::1').isGlobalUnicast() && ip('::1') == ip('0::1')"
                      - rule: "ip.isCanonical('2001:db8::1') && !ip.isCanonical('2001:DB8::1') && !['1.2.3', '01.2.3.4', '::ffff:1.2.3.4', 'fe80::1%eth0', ''].exists(a, isIP(a)) && isIP('::1.2.3.4')"
                      - rule: "cidr('10.0.0.1/8').containsIP('10.9.9.9') && !cidr('10.0.0.0/8').containsIP(ip('::1')) && cidr('::/0').containsCIDR('fd00::/8') && !cidr('10.0.0.0/16').containsCIDR(cidr('10.0.0.0/8'))"
                      - rule: "cidr('10.1.2.3/16').masked().containsIP('10.1.0.0') && cidr('10.1.2.3/16').ip().family() == 4 && cidr('::1/128').prefixLength() == 128"
                      - rule: "isCIDR('0.0.0.0/0') && !['10.0.0.0', '10.0.0.0/33', '10.0.0.0/08', '10.0.0.0/+8', '::ffff:1.2.3.4/120'].exists(c, isCIDR(c))"
                      - rule: "ip(self.s).family() == 4"
                      - rule: "ip('1.2.3').family() == 4"
                      - rule: "ip('1.2.3.256').family() == 4"
                      - rule: "ip('1.2.3.04').family() == 4"
                      - rule: "ip('1.2.3.4.5').family() == 4"
                      - rule: "ip('1..3.4').family() == 4"
                      - rule: "ip('1.2.3.4/8').family() == 4"
                      - rule: "ip('1::2::3').family() == 4"
                      - rule: "ip('1:2').family() == 4"
                      - rule: "ip('::g').family() == 4"
                      - rule: "ip('::12345').family() == 4"
                      - rule: "ip('fe80::1%eth0').family() == 4"
                      - rule: "ip('::ffff:1.2.3.4').family() == 4"
                      - rule: "cidr('1.2.3.4').prefixLength() == 0"
                      - rule: "cidr('1.2.3.4/33').prefixLength() == 0"
                      - rule: "cidr('1.2.3/8').prefixLength() == 0"
                      - rule: "cidr('1.2.3.4/a').prefixLength() == 0"
                      - rule: "cidr('1.2.3.4/8').containsIP('a')"
                      - rule: "cidr('1.2.3.4/8').containsCIDR('a')"
                  formats:
                    type: object
                    properties: *fields
                    x-kubernetes-validations:
                      - rule: "!format.dns1123Label().validate('a-1').hasValue() && !format.dns1123LabelPrefix().validate('a-').hasValue() && format.dns1035Label().validate('1a').hasValue()"
                      - rule: "!format.qualifiedName().validate('a.b/C').hasValue() && !format.labelValue().validate('').hasValue() && format.dns1123Subdomain().validate('a..b').hasValue()"
                      - rule: "format.named('uuid').value() == format.uuid() && !format.named('nope').hasValue() && !format.uuid().validate('123E4567e89b12d3a456-426614174000').hasValue()"
                      - rule: "format.date().validate('2021-02-30').value() == ['invalid date'] && format.datetime().validate('2021-01-01T00:00:00').value() == ['invalid datetime'] && !format.datetime().validate('2021-01-01t00:00:00z').hasValue()"
                      - rule: "format.byte().validate('a').value() == ['invalid base64'] && !format.byte().validate('+/8=').hasValue() && format.uuid().validate('a').value() == ['does not match the UUID format']"
                      - rule: "format.byte().validate('').hasValue()"
                      - rule: |-
                          format.uri().validate('a').value() == ['parse "a": invalid URI for request']
                      - rule: "int(format.dns1123Label().validate('a.b').value()[0].size()) == 21"
                      - rule: "format.dns1123SubdomainPrefix().validate('_-').hasValue()"
                  typed:
                    type: object
                    properties:
                      at: {type: string, format: date-time}
                      day: {type: string, format: date}
                      wait: {type: string, format: duration}
                      blob: {type: string, format: byte}
                      nothing: {type: string, nullable: true}
                      holes: {type: array, maxItems: 2, items: {type: integer, nullable: true}}
                      sets: {type: array, maxItems: 2, items: *set}
                      maps: {type: array, maxItems: 3, items: *ports}
                      open: {type: array, maxItems: 3, items: {type: object, x-kubernetes-preserve-unknown-fields: true}}
                      inner: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
                      a-b.c/d__e: {type: integer}
                      namespace: {type: integer}
                    x-kubernetes-validations:
                      - rule: "self.at == timestamp('2020-01-01T00:00:00Z') && self.day.getDate() == 2 && self.wait == duration('26h') && self.blob == b'hi'"
                      - rule: "!has(self.nothing) && dyn(self.holes[0]) == null && self.holes[1] == 1"
                      - rule: "self.sets[0] == self.sets[1] && self.sets[0] == ['b', 'a'] && ['b', 'a'] != self.sets[0]"
                      - rule: "(self.sets[0] + ['c', 'a']).size() == 3 && (['a'] + self.sets[0]).size() == 3"
                      - rule: "self.maps[0] == self.maps[1] && self.maps[0] != self.maps[2]"
                      - rule: "(self.maps[0] + self.maps[2]).map(p, p.port) == [9, 2, 3]"
                      - rule: "self.open[0] == self.open[1] && self.open[0] != self.open[2]"
                      - rule: "self.inner.kind == 'Pod' && self.inner.metadata.name == 'web' && !has(self.inner.metadata.generateName)"
                      - rule: "self.a__dash__b__dot__c__slash__d__underscores__e == 1 && self.__namespace__ == 2 && self.namespace == 2"
                      - rule: "self.nothing == ''"
                      - rule: "dyn(self.open[0]).a == 1"
                      - rule: "self.holes[0] + 1 == 1"
    compare: errors
  - create: {apiVersion: cel.example/v1, kind: Sample, metadata: {name: a}}
    pause: 3
    dryRun: true
    compare: errors
    each:
      - {operators: *values}
      - {conversions: *values}
      - {macros: *values}
      - {lists: *values}
      - {strings: *values}
      - {urls: *values}
      - {quantities: *values}
      - {addresses: *values}
      - {formats: *values}
      - typed:
          at: "2020-01-01T01:00:00+01:00"
          day: "2020-01-02"
          wait: 1 day 2h
          blob: aGk=
          nothing: null
          holes: [null, 1]
          sets: [[a, b], [b, a]]
          maps: [[{name: a, port: 1}, {name: b, port: 2}], [{name: b, port: 2}, {name: a, port: 1}], [{name: c, port: 3}, {name: a, port: 9}]]
          open: [{a: 1}, {a: 1}, {a: 2}]
          inner: {apiVersion: v1, kind: Pod, metadata: {name: web}}
          a-b.c/d__e: 1
          namespace: 2
