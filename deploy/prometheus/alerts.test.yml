# promtool test rules deploy/prometheus/alerts.test.yml
# Each case lists all the alerts that fire, so it also shows that the others stay quiet.
rule_files: [alerts.yml]
tests:
  - name: a healthy service, with a standby, that falls idle
    interval: 1m
    input_series:
      - {series: 'stream_miner_alive{miner="shop",instance="a"}', values: 1x120}
      - {series: 'stream_miner_mining{miner="shop",instance="a"}', values: 1x120}
      - {series: 'stream_miner_mining{miner="shop",instance="b"}', values: 0x120}
      - {series: 'stream_miner_ready{miner="shop",instance="a"}', values: 1x120}
      - {series: 'stream_miner_server_up{miner="shop",instance="a",server="kafka"}', values: 1x120}
      - {series: 'stream_miner_accepted_events_total{miner="shop",instance="a"}', values: 0+1000x20 20000x100}
      - {series: 'stream_miner_rejected_events_total{miner="shop",instance="a"}', values: 0+5x20 100x100}
      - {series: 'stream_miner_late_events_total{miner="shop",instance="a"}', values: 0+1x20 20x100}
      - {series: 'stream_miner_update_age_seconds{miner="shop",instance="a"}', values: 30x20 90+60x99}
      - {series: 'stream_miner_lag_offsets{miner="shop",instance="a",loop="miner"}', values: 50x120}
      - {series: 'stream_miner_window_complete{miner="shop",instance="a"}', values: 1x120}
      - {series: 'stream_miner_threshold_raised{miner="shop",instance="a"}', values: 0x120}
    promql_expr_test:
      - expr: &firing count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples: []
      - expr: *firing
        eval_time: 55m
        exp_samples: []
      - expr: *firing
        eval_time: 2h
        exp_samples: []

  - name: no worker is left
    interval: 1m
    input_series:
      - {series: 'stream_miner_alive{miner="shop",instance="a"}', values: 1x10 stale}
    promql_expr_test:
      - expr: *firing
        eval_time: 12m
        exp_samples: []
      - expr: *firing
        eval_time: 17m
        exp_samples:
          - {labels: '{alertname="StreamMinerAbsent"}', value: 1}

  - name: a takeover, and then no miner
    interval: 1m
    input_series:
      - {series: 'stream_miner_alive{miner="shop",instance="a"}', values: 1x120}
      - {series: 'stream_miner_mining{miner="shop",instance="a"}', values: 1x5 0x30}
      - {series: 'stream_miner_mining{miner="shop",instance="b"}', values: 0x6 1x10 0x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples: []
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="StreamMinerNoMiner"}', value: 1}

  - name: a stuck loop
    interval: 1m
    input_series:
      - {series: 'stream_miner_alive{miner="shop",instance="a"}', values: 1x5 0x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: []
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="StreamMinerLoopStuck"}', value: 1}

  - name: an outage
    interval: 1m
    input_series:
      - {series: 'stream_miner_alive{miner="shop",instance="a"}', values: 1x120}
      - {series: 'stream_miner_server_up{miner="shop",instance="a",server="redis"}', values: 0x30}
      - {series: 'stream_miner_ready{miner="shop",instance="a"}', values: 0x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 1m
        exp_samples: []
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="StreamMinerServerDown"}', value: 1}
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="StreamMinerNotReady"}', value: 1}
          - {labels: '{alertname="StreamMinerServerDown"}', value: 1}

  - name: a backlog
    interval: 1m
    input_series:
      - {series: 'stream_miner_alive{miner="shop",instance="a"}', values: 1x120}
      - {series: 'stream_miner_lag_offsets{miner="shop",instance="a",loop="ingest"}', values: 0+50000x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples: []
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="StreamMinerBehind"}', value: 1}

  - name: events come, and no update
    interval: 1m
    input_series:
      - {series: 'stream_miner_alive{miner="shop",instance="a"}', values: 1x120}
      - {series: 'stream_miner_update_age_seconds{miner="shop",instance="a"}', values: 0+60x60}
      - {series: 'stream_miner_accepted_events_total{miner="shop",instance="a"}', values: 0+100x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 35m
        exp_samples: []
      - expr: *firing
        eval_time: 45m
        exp_samples:
          - {labels: '{alertname="StreamMinerStale"}', value: 1}

  - name: a window that falls behind, and a transaction that hangs
    interval: 1m
    input_series:
      - {series: 'stream_miner_alive{miner="shop",instance="a"}', values: 1x120}
      - {series: 'stream_miner_window_stale{miner="shop",instance="a"}', values: 0x4 1x9 0x20}
      - {series: 'stream_miner_open_transaction_seconds{miner="shop",instance="a",partition="2"}', values: 0+60x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 8m
        exp_samples: []
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="StreamMinerWindowBehind"}', value: 1}
      - expr: *firing
        eval_time: 17m
        exp_samples:
          - {labels: '{alertname="StreamMinerHangingTransaction"}', value: 1}

  - name: every event is rejected
    interval: 1m
    input_series:
      - {series: 'stream_miner_alive{miner="shop",instance="a"}', values: 1x120}
      - {series: 'stream_miner_accepted_events_total{miner="shop",instance="a"}', values: 0+100x10 1000x30}
      - {series: 'stream_miner_rejected_events_total{miner="shop",instance="a"}', values: 0x10 100+100x29}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples: []
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="StreamMinerRejecting"}', value: 1}

  - name: a tenth of the events are late
    interval: 1m
    input_series:
      - {series: 'stream_miner_alive{miner="shop",instance="a"}', values: 1x120}
      - {series: 'stream_miner_accepted_events_total{miner="shop",instance="a"}', values: 0+100x60}
      - {series: 'stream_miner_late_events_total{miner="shop",instance="a"}', values: 0+10x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: []
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="StreamMinerLateEvents"}', value: 1}

  - name: lost input, until the window has passed it
    interval: 1m
    input_series:
      - {series: 'stream_miner_alive{miner="shop",instance="a"}', values: 1x120}
      - {series: 'stream_miner_window_complete{miner="shop",instance="a"}', values: 1x5 0x10 1x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: []
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="StreamMinerInputLost"}', value: 1}
      - expr: *firing
        eval_time: 20m
        exp_samples: []

  - name: a raised count
    interval: 1m
    input_series:
      - {series: 'stream_miner_alive{miner="shop",instance="a"}', values: 1x120}
      - {series: 'stream_miner_threshold_raised{miner="shop",instance="a"}', values: 1x120}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples: []
      - expr: *firing
        eval_time: 61m
        exp_samples:
          - {labels: '{alertname="StreamMinerThresholdRaised"}', value: 1}

  - name: a count that is raised in one segment
    interval: 1m
    input_series:
      - {series: 'stream_miner_alive{miner="shop",instance="a"}', values: 1x120}
      - {series: 'stream_miner_threshold_raised{miner="shop",instance="a"}', values: 0x120}
      - {series: 'stream_miner_raised_updates_total{miner="shop",instance="a"}', values: 0+1x120}
    promql_expr_test:
      - expr: *firing
        eval_time: 65m
        exp_samples:
          - {labels: '{alertname="StreamMinerThresholdRaised"}', value: 1}
