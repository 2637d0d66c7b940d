# promtool test rules deploy/monitoring/alerts_test.yaml
rule_files: [alerts.yaml]
tests:
  - name: a healthy bridge, through a deleted segment and a rollout
    interval: 1m
    input_series:
      - series: kebridge_build_info{job="b"}
        values: 1x60
      - series: kebridge_ready{job="b"}
        values: 1x30 0 1x28
      - series: kebridge_partition_lag_records{job="b",topic="t",partition="0"}
        values: 500x60
      - series: kebridge_partition_headroom_records{job="b",topic="t",partition="0"}
        values: 900000+1000x19 2000+1000x40
      - series: kebridge_documents_total{job="b",outcome="stored"}
        values: 0+1000x60
      - series: kebridge_documents_total{job="b",outcome="rescued"}
        values: 0+1x60
      - series: kebridge_documents_total{job="b",outcome="dead_lettered"}
        values: 3x60
      - series: kebridge_retries_total{job="b",cause="overloaded"}
        values: 0+10x60
      - series: kebridge_expired_records_total{job="b"}
        values: 0x60
      - series: kebridge_commit_wait_seconds{job="b"}
        values: 0x29 10 70 0x28
      - series: kebridge_rebalances_total{job="b"}
        values: 1x29 13x30
      - series: kebridge_config_last_reload_successful{job="b"}
        values: 1x60
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 32m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 36m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 55m
        exp_samples: []

  - name: a new group that catches up
    interval: 1m
    input_series:
      - series: kebridge_partition_lag_records{job="b",topic="t",partition="0"}
        values: 9000000-1000x60
      - series: kebridge_partition_headroom_records{job="b",topic="t",partition="0"}
        values: 0+1000x60
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 50m
        exp_samples: []

  - name: retention closes in on a partition that stands still
    interval: 1m
    input_series:
      - series: kebridge_partition_lag_records{job="b",topic="t",partition="0"}
        values: 100+100x60
      - series: kebridge_partition_headroom_records{job="b",topic="t",partition="0"}
        values: 3000x19 1500x40
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - {labels: '{alertname="KebridgeRetentionNear"}', value: 1}

  - name: retention outruns a partition that moves
    interval: 1m
    input_series:
      - series: kebridge_partition_lag_records{job="b",topic="t",partition="0"}
        values: 5000x60
      - series: kebridge_partition_headroom_records{job="b",topic="t",partition="0"}
        values: 4000-10x60
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KebridgeRetentionNear"}', value: 1}

  - name: records expired before the first scrape
    interval: 1m
    input_series:
      - series: kebridge_expired_records_total{job="b"}
        values: 7x130
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 1m
        exp_samples:
          - {labels: '{alertname="KebridgeRecordsExpired"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 2h
        exp_samples: []

  - name: records expire later
    interval: 1m
    input_series:
      - series: kebridge_expired_records_total{job="b"}
        values: 0x100 7x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 2h
        exp_samples:
          - {labels: '{alertname="KebridgeRecordsExpired"}', value: 1}

  - name: every instance is gone
    interval: 1m
    input_series:
      - series: kebridge_build_info{job="b"}
        values: 1x10 stale
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="KebridgeDown"}', value: 1}

  - name: an outage, and a bad reload
    interval: 1m
    input_series:
      - series: kebridge_ready{job="b"}
        values: 0x10
      - series: kebridge_config_last_reload_successful{job="b"}
        values: 0x10
      - series: kebridge_partition_lag_records{job="b",topic="t",partition="0"}
        values: 200000+1000x30
      - series: kebridge_partition_headroom_records{job="b",topic="t",partition="0"}
        values: 9000000x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="KebridgeStuck"}', value: 1}
          - {labels: '{alertname="KebridgeReloadFailed"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="KebridgeFallingBehind"}', value: 1}

  - name: an engine that struggles
    interval: 1m
    input_series:
      - series: kebridge_documents_total{job="b",outcome="stored"}
        values: 0+1000x40
      - series: kebridge_documents_total{job="b",outcome="rescued"}
        values: 0+50x40
      - series: kebridge_documents_total{job="b",outcome="dead_lettered"}
        values: 0+1x40
      - series: kebridge_retries_total{job="b",cause="overloaded"}
        values: 0+500x40
      - series: kebridge_rebalances_total{job="b"}
        values: 0+2x40
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="KebridgeEngineOverloaded"}', value: 1}
          - {labels: '{alertname="KebridgeDeadLetters"}', value: 1}
          - {labels: '{alertname="KebridgeManyRescues"}', value: 1}
          - {labels: '{alertname="KebridgeRebalancing"}', value: 1}

  - name: commits that keep failing
    interval: 1m
    input_series:
      - series: kebridge_commit_wait_seconds{job="b"}
        values: 0+60x10
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 5m
        exp_samples:
          - {labels: '{alertname="KebridgeCommitsFailing"}', value: 1}

  - name: one pipeline halts, one is held, and one is well
    interval: 1m
    input_series:
      - series: kebridge_ready{job="b",instance="i",pipeline="orders"}
        values: 0x10
      - series: kebridge_halted{job="b",instance="i",pipeline="orders"}
        values: 1x10
      - series: kebridge_ready{job="b",instance="i",pipeline="logs"}
        values: 0x10
      - series: kebridge_halted{job="b",instance="i",pipeline="logs"}
        values: 0x10
      - series: kebridge_ready{job="b",instance="i",pipeline="clicks"}
        values: 1x10
      - series: kebridge_halted{job="b",instance="i",pipeline="clicks"}
        values: 0x10
    alert_rule_test:
      - alertname: KebridgeHalted
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, job: b, instance: i, pipeline: orders}
            exp_annotations: {summary: Pipeline orders has halted on i. Its /readyz gives the cause and the remedy.}
      - alertname: KebridgeStuck
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical, job: b, instance: i, pipeline: logs}
            exp_annotations: {summary: Work is waiting on i (pipeline logs). Its /readyz gives the cause and the remedy.}

  - name: a large, healthy pipeline on the same topic does not hide a small one's trouble
    interval: 1m
    input_series:
      - series: kebridge_documents_total{job="b",pipeline="large",outcome="stored"}
        values: 0+1000000x40
      - series: kebridge_partition_lag_records{job="b",pipeline="large",topic="t",partition="0"}
        values: 9000000-100000x40
      - series: kebridge_partition_headroom_records{job="b",pipeline="large",topic="t",partition="0"}
        values: 0+100000x40
      - series: kebridge_documents_total{job="b",pipeline="small",outcome="stored"}
        values: 0+1000x40
      - series: kebridge_documents_total{job="b",pipeline="small",outcome="rescued"}
        values: 0+50x40
      - series: kebridge_retries_total{job="b",pipeline="small",cause="overloaded"}
        values: 0+500x40
      - series: kebridge_partition_lag_records{job="b",pipeline="small",topic="t",partition="0"}
        values: 200000+1000x40
      - series: kebridge_partition_headroom_records{job="b",pipeline="small",topic="t",partition="0"}
        values: 5000-10x40
    promql_expr_test:
      - expr: count by (alertname, pipeline) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="KebridgeEngineOverloaded",pipeline="small"}', value: 1}
          - {labels: '{alertname="KebridgeManyRescues",pipeline="small"}', value: 1}
          - {labels: '{alertname="KebridgeFallingBehind",pipeline="small"}', value: 1}
          - {labels: '{alertname="KebridgeRetentionNear",pipeline="small"}', value: 1}
