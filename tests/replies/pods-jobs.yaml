# Jobs, their status, and CronJobs.
define:
  - &template {spec: {restartPolicy: Never, containers: [{name: main, image: "web:1"}]}}
  - &job {apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {template: *template}}
  - &cron {apiVersion: batch/v1, kind: CronJob, metadata: {name: a}, spec: {schedule: "@daily", jobTemplate: {spec: {template: *template}}}}
  - &complete {type: Complete, status: "True"}
  - &met {type: SuccessCriteriaMet, status: "True"}
  - &failed {type: Failed, status: "True"}
  - &target {type: FailureTarget, status: "True"}
  - &start "2026-01-01T00:00:00Z"
  - &end "2026-01-02T00:00:00Z"
steps:
  - create: *job
    ignore: [/body/spec/template/spec]
    each:
      - {metadata: {name: plain}}
      - {metadata: {name: inherits}, spec: {template: {metadata: {labels: {a: b}}}}}
      - {metadata: {name: own, labels: {a: b}}, spec: {template: {metadata: {labels: {a: b}}}}}
      - {metadata: {name: a.b}, spec: {parallelism: 2}}
      - {metadata: {name: "${a*64}"}}
      - {metadata: {name: "${a*62}"}, spec: {completionMode: Indexed, completions: 2}}
      - spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}}}
      - spec: {selector: {matchLabels: {batch.kubernetes.io/controller-uid: other}}}
      - spec: {template: {metadata: {labels: {job-name: other}}}}
      - spec: {manualSelector: true}
      - spec: {manualSelector: true, selector: {matchLabels: {"-": a}}}
      - spec: {template: {spec: {restartPolicy: null}}}
      - spec: {template: {spec: {restartPolicy: Sometimes}}}
      - spec: {podFailurePolicy: {}, template: {spec: {restartPolicy: OnFailure}}}
      - spec: {completionMode: Indexed, completions: 100001, parallelism: 10001, backoffLimitPerIndex: 1}
      - {metadata: {name: large}, spec: {completionMode: Indexed, completions: 100001, parallelism: 10001}}
  - probe: *job
    with:
      metadata: {name: indexed}
      spec:
        manualSelector: true
        selector: {}
        completionMode: Indexed
        completions: 5
        parallelism: 2
        activeDeadlineSeconds: 1
        backoffLimitPerIndex: 1
        maxFailedIndexes: 1
        managedBy: example.com/queue
        podReplacementPolicy: Failed
        successPolicy: {rules: [{succeededIndexes: "0,2-3", succeededCount: 3}]}
        podFailurePolicy:
          rules:
            - {action: FailIndex, onExitCodes: {containerName: main, operator: In, values: [1, 2]}}
            - {action: Ignore, onPodConditions: [{type: DisruptionTarget, status: "True"}]}
    modes: [create]
    # The real server panics on a success policy without completions.
    skip: [/metadata, /spec/template, /spec/completions, "*/values/1"]
    values: {"*/succeededIndexes": ["1-2-3", "2-1", "1,1", "5"], "*/completionMode": [NonIndexed], "*/podReplacementPolicy": [TerminatingOrFailed]}
  - create: *job
    compare: errors
    with:
      metadata: {name: indexed}
      spec: {suspend: true, completionMode: Indexed, completions: 5, parallelism: 2, backoffLimitPerIndex: 1}
  - merge: batch/jobs/indexed
    dryRun: true
    compare: errors
    at: /spec
    each:
      - {completions: 6}
      - {completions: 6, parallelism: 6, backoffLimit: 1}
      - {completionMode: NonIndexed, backoffLimitPerIndex: null, managedBy: example.com/a}
      - {podFailurePolicy: {}, successPolicy: {rules: [{succeededCount: 1}]}}
      - {selector: null}
      - template: {metadata: {labels: {a: b}, annotations: {a: b}}, spec: {nodeSelector: {a: b}, tolerations: [{operator: Exists}], affinity: {nodeAffinity: {}}}}
      - template: {metadata: {labels: {job-name: null}}}
      - template: {spec: {hostname: a}}
  - merge: batch/jobs/plain
    dryRun: true
    compare: errors
    at: /spec
    each: [{completions: 2}, {completions: null}, {parallelism: 2, suspend: true}, {template: {spec: {nodeSelector: {a: b}}}}]
  - create: *job
    compare: errors
    with: {metadata: {name: manual}, spec: {manualSelector: true, selector: {}}}
  - {merge: batch/jobs/manual, body: {spec: {manualSelector: false}}}

  - merge: batch/jobs/plain/status
    dryRun: true
    compare: errors
    at: /status
    each:
      - {active: -1, failed: -1, ready: 1, completedIndexes: "0", failedIndexes: ""}
      - {uncountedTerminatedPods: {succeeded: [a, ""], failed: [a]}}
      - {conditions: [*complete]}
      - {conditions: [*failed], active: 1, terminating: 1, uncountedTerminatedPods: {failed: [a]}}
      - {conditions: [*complete, *met, *failed, *target], startTime: *end, completionTime: *start}
      - {completionTime: *end}
  - merge: batch/jobs/plain/status
    compare: errors
    at: /status
    each:
      - {conditions: [*complete, *met], startTime: *start, completionTime: *end, succeeded: 1, failed: 1}
      - {conditions: null, succeeded: 0, failed: 0}
      - {startTime: *end, completionTime: "2026-01-03T00:00:00Z"}
      - {startTime: null, active: 1}
  - merge: batch/jobs/indexed/status
    compare: errors
    at: /status
    each:
      - {completedIndexes: "0-2", failedIndexes: "a,2"}
      - {completedIndexes: "5"}
      - {completedIndexes: "0,2", failedIndexes: "1", startTime: *start, conditions: [*target]}
      - {startTime: null, conditions: null}
  - {merge: batch/jobs/indexed, body: {spec: {template: {spec: {nodeSelector: {a: b}}}}}}

  - probe: *cron
    with: {spec: {timeZone: Europe/Oslo, concurrencyPolicy: Forbid, startingDeadlineSeconds: 1, failedJobsHistoryLimit: 1}}
    modes: [create]
    skip: ["*/containers"]
    values:
      /metadata/name: [a.b, "${a*53}"]
      /spec/timeZone: [Local, UTC, ../a, europe/oslo]
      /spec/schedule: ["* * * * * *", "60 * * * *", "* * 0 * *", "2-1 * * * *", "*/0 * * * *", "1-2-3 * * * *", "*/2/2 * * * *", "a * * * *", "* * * * 7", "@often", "@every a", "TZ=UTC @daily", "CRON_TZ=Nowhere @daily"]
      /spec/jobTemplate/spec: [{selector: {}, manualSelector: true, completionMode: Indexed, template: *template}]
known:
  - requests: "create Job a {\"metadata\":{\"name\":\"${a?64}\"}}"
    reason: The sandbox also reports the name in the labels that the Job takes from its template.
