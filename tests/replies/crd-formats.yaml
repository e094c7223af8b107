# The formats of strings. Each list has texts that pass and texts that fail.
define:
  - &definition
    apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: widgets.crd.example}
    spec:
      group: crd.example
      scope: Namespaced
      names: {kind: Widget, plural: widgets}
      versions:
        - name: v1
          served: true
          storage: true
          schema:
            openAPIV3Schema:
              type: object
              properties:
                bsonobjectid: {type: array, items: {type: string, format: bsonobjectid}}
                byte: {type: array, items: {type: string, format: byte}}
                cidr: {type: array, items: {type: string, format: cidr}}
                creditcard: {type: array, items: {type: string, format: creditcard}}
                date: {type: array, items: {type: string, format: date}}
                date-time: {type: array, items: {type: string, format: date-time}}
                duration: {type: array, items: {type: string, format: duration}}
                email: {type: array, items: {type: string, format: email}}
                hexcolor: {type: array, items: {type: string, format: hexcolor}}
                hostname: {type: array, items: {type: string, format: hostname}}
                ipv4: {type: array, items: {type: string, format: ipv4}}
                ipv6: {type: array, items: {type: string, format: ipv6}}
                isbn: {type: array, items: {type: string, format: isbn}}
                isbn10: {type: array, items: {type: string, format: isbn10}}
                isbn13: {type: array, items: {type: string, format: isbn13}}
                k8s-short-name: {type: array, items: {type: string, format: k8s-short-name}}
                k8s-long-name: {type: array, items: {type: string, format: k8s-long-name}}
                mac: {type: array, items: {type: string, format: mac}}
                password: {type: array, items: {type: string, format: password}}
                rgbcolor: {type: array, items: {type: string, format: rgbcolor}}
                ssn: {type: array, items: {type: string, format: ssn}}
                uri: {type: array, items: {type: string, format: uri}}
                uuid: {type: array, items: {type: string, format: uuid}}
                uuid3: {type: array, items: {type: string, format: uuid3}}
                uuid4: {type: array, items: {type: string, format: uuid4}}
                uuid5: {type: array, items: {type: string, format: uuid5}}
steps:
  - {create: *definition, compare: errors}
  - create: {apiVersion: crd.example/v1, kind: Widget, metadata: {name: a}}
    pause: 3
    dryRun: true
    compare: errors
    each:
      - bsonobjectid: ["507f1f77bcf86cd799439011", "507f"]
      - byte: ["YQ==", "YQ", "", "a-_b", "YR=="]
      - cidr: ["10.0.0.0/8", "010.0.0.0/08", "10.0.0.0/33", "::/128", "::1", "10.0.0.0/"]
      - creditcard: ["4111 1111 1111 1111", "4111111111111112", "378282246310005", "1234567812345670"]
      - date: ["2024-02-29", "2023-02-29", "2024-1-1", "2024-01-01T00:00:00Z", "0000-01-01"]
      - date-time: ["2024-01-01T00:00:00Z", "2024-01-01t00:00:00.5z", "2024-01-01T00:00:00", "2024-01-01T24:00:00Z", "2024-01-01T00:00:00+25:61", "2024-01-01T00:00:00,5Z", "2024-01-01T0:00:00Z", "2024-01-01 00:00:00Z", ""]
      - duration: ["1h30m", "3 days", "-1.5s", "0", "5", "1y", "", "P1D"]
      - email: ["a@b", "a.b+c@example.com", "A B <a@b.c>", "a@b (c)", "\"a b\"@c", "a", "a@", "a..b@c", "a b@c", "a@b,c@d", "a@[127.0.0.1]", "é@é"]
      - hexcolor: ["#fff", "A0B1C2", "#ffff"]
      - hostname: ["localhost", "a-b", "ab-c", "a.example", "a--b.example", "a.b", "-a.example", "a.example.", "a_b.example", "a.b1", "é.example", "a-", ""]
      - ipv4: ["1.2.3.4", "01.2.3.4", "1.2.3", "256.1.1.1", "::ffff:1.2.3.4", "::1"]
      - ipv6: ["::1", "::ffff:1.2.3.4", "1.2.3.4", "fe80::1%eth0", "1::2::3", "00001::"]
      - isbn: ["0321751043", "978-0321751041", "0321751044"]
      - isbn10: ["0-8044-2957-X", "978-0321751041"]
      - isbn13: ["978 0321751041", "9780321751042"]
      - k8s-short-name: ["a", "A"]
      - k8s-long-name: ["a.b", "A"]
      - mac: ["00:11:22:33:44:55", "0011.2233.4455", "00-11-22-33-44-55-66-77", "00:11:22:33:44", "001122334455"]
      - password: [""]
      - rgbcolor: ["rgb(0, 128,255)", "rgb(0,0,256)", "rgb(01,0,0)"]
      - ssn: ["123-45-6789", "123456789"]
      - uri: ["https://a.example/b?c", "/a", "a", "mailto:a", "http://a b", "", "//a"]
      - uuid: ["A8098C1A-F86E-11DA-BD1A-00112444BE1E", "a8098c1af86e11dabd1a00112444be1e", "a8098c1a"]
      - uuid3: ["a8098c1a-f86e-31da-0d1a-00112444be1e", "a8098c1a-f86e-41da-0d1a-00112444be1e"]
      - uuid4: ["a8098c1a-f86e-41da-Bd1a-00112444be1e", "a8098c1a-f86e-41da-0d1a-00112444be1e"]
      - uuid5: ["a8098c1a-f86e-51da-8d1a-00112444be1e", "a8098c1a-f86e-41da-8d1a-00112444be1e"]
      - date: [1, 1.5, true, {}, [], null]
