# Prometheus alert rules. docs/operations.md says what to do about each.
# A job, in a namespace if there are any, is one deployment. A config without `pipelines` gives no label "pipeline".
groups:
  - name: kebridge
    rules:
      - alert: KebridgeDown
        expr: count by (namespace, job) (max_over_time(kebridge_build_info[1d])) unless count by (namespace, job) (kebridge_build_info)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No instance of {{ $labels.job }} can be scraped.

      - alert: KebridgeHalted
        expr: kebridge_halted == 1
        labels: {severity: critical}
        annotations:
          summary: Pipeline {{ $labels.pipeline }} has halted on {{ $labels.instance }}. Its /readyz gives the cause and the remedy.

      - alert: KebridgeStuck
        expr: kebridge_ready == 0 unless kebridge_halted == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Work is waiting on {{ $labels.instance }}{{ with $labels.pipeline }} (pipeline {{ . }}){{ end }}. Its /readyz gives the cause and the remedy.

      - alert: KebridgeCommitsFailing
        expr: kebridge_commit_wait_seconds > 60
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }}{{ with $labels.pipeline }} (pipeline {{ . }}){{ end }} cannot commit its offsets. Its /readyz gives the cause and the remedy."

      # Kafka deletes whole segments, so the headroom falls in steps that no trend foretells.
      - alert: KebridgeRetentionNear
        expr: |
          max by (namespace, job, pipeline, topic, partition) (kebridge_partition_lag_records > kebridge_partition_headroom_records)
          unless
          max by (namespace, job, pipeline, topic, partition) (delta(kebridge_partition_headroom_records[15m])) > 0
        for: 15m
        labels: {severity: critical}
        annotations:
          summary: Over half of what Kafka holds of {{ $labels.topic }}/{{ $labels.partition }}{{ with $labels.pipeline }} (pipeline {{ . }}){{ end }} is unread, and the bridge is not gaining on retention.

      # The second part is for a loss that is found at the start, before the first scrape.
      - alert: KebridgeRecordsExpired
        expr: |
          increase(kebridge_expired_records_total[1h]) > 0
          or (kebridge_expired_records_total > 0 unless kebridge_expired_records_total offset 1h)
        labels: {severity: critical}
        annotations:
          summary: Kafka deleted records before {{ $labels.job }}{{ with $labels.pipeline }} (pipeline {{ . }}){{ end }} read them. The log has their offsets.

      - alert: KebridgeFallingBehind
        expr: |
          sum by (namespace, job, pipeline) (kebridge_partition_lag_records) > 100000
          and sum by (namespace, job, pipeline) (deriv(kebridge_partition_lag_records[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The lag of {{ $labels.job }}{{ with $labels.pipeline }} (pipeline {{ . }}){{ end }} is large and growing.

      - alert: KebridgeEngineOverloaded
        expr: |
          sum by (namespace, job, pipeline) (rate(kebridge_retries_total{cause="overloaded"}[5m]))
          > 0.1 * sum by (namespace, job, pipeline) (rate(kebridge_documents_total[5m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The engine keeps answering {{ $labels.job }}{{ with $labels.pipeline }} (pipeline {{ . }}){{ end }} with 429.

      - alert: KebridgeDeadLetters
        expr: sum by (namespace, job, pipeline) (increase(kebridge_documents_total{outcome="dead_lettered"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }}{{ with $labels.pipeline }} (pipeline {{ . }}){{ end }} is setting messages aside. `kebridge status` groups them by reason."

      - alert: KebridgeManyRescues
        expr: |
          sum by (namespace, job, pipeline) (rate(kebridge_documents_total{outcome="rescued"}[15m]))
          > 0.01 * sum by (namespace, job, pipeline) (rate(kebridge_documents_total[15m]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of the documents of {{ $labels.job }}{{ with $labels.pipeline }} (pipeline {{ . }}){{ end }} do not fit their mapping.

      - alert: KebridgeRebalancing
        expr: max by (namespace, job, pipeline) (increase(kebridge_rebalances_total[15m])) > 10
        for: 20m
        labels: {severity: warning}
        annotations:
          summary: The consumer group of {{ $labels.job }}{{ with $labels.pipeline }} (pipeline {{ . }}){{ end }} does not come to rest.

      - alert: KebridgeReloadFailed
        expr: kebridge_config_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} runs an older config than the one on disk. Its log says why."
