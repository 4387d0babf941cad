# The limits suit a slide of minutes and a steady trade. With a longer slide, raise that of StreamMinerStale.
groups:
  - name: stream-miner
    rules:
      - alert: StreamMinerAbsent
        expr: absent(stream_miner_alive)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No worker of stream-miner is being scraped."
          description: Check that the workers run, and that their http address can be reached.

      - alert: StreamMinerNoMiner
        expr: max by (miner) (stream_miner_mining) == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Nobody is mining for {{ $labels.miner }}."
          description: A standby takes over within seconds, so none is left or a server is down.

      - alert: StreamMinerLoopStuck
        expr: stream_miner_alive == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A loop of {{ $labels.instance }} is stuck."
          description: Restart the worker. Its /healthz names the loop.

      - alert: StreamMinerServerDown
        expr: stream_miner_server_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} gets no answer from {{ $labels.server }}."
          description: The worker recovers by itself once the server is back.

      - alert: StreamMinerNotReady
        expr: stream_miner_ready == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is not ready."
          description: Its /readyz and its log say why. Redis may be full, or a rebuild under way.

      - alert: StreamMinerBehind
        expr: max by (miner, loop) (stream_miner_lag_offsets) > 100000
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.loop }} loop of {{ $labels.miner }} is far behind."
          description: For ingest, add workers and partitions. For the miner, lengthen the slide.

      - alert: StreamMinerStale
        expr: |
          min by (miner) (stream_miner_update_age_seconds) > 1800
          and sum by (miner) (rate(stream_miner_accepted_events_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.miner }} takes in events but has published nothing for half an hour."
          description: The events may be too late, or dated in the future.

      - alert: StreamMinerWindowBehind
        expr: max by (miner) (stream_miner_window_stale) == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The rules of {{ $labels.miner }} are far behind its orders."
          description: "`stream-miner status` says how. A loop may be down, or working through a backlog."

      - alert: StreamMinerHangingTransaction
        expr: max by (miner, partition) (stream_miner_open_transaction_seconds) > 900
        labels: {severity: critical}
        annotations:
          summary: "An open transaction blocks input partition {{ $labels.partition }} of {{ $labels.miner }}."
          description: Windows no longer wait for the orders behind it. The miner's log gives its offset. End it with kafka-transactions.sh.

      - alert: StreamMinerRejecting
        expr: |
          sum by (miner) (rate(stream_miner_rejected_events_total[5m]))
          > 0.05 * sum by (miner) (rate(stream_miner_accepted_events_total[5m]))
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.miner }} is rejecting many events."
          description: The producer's schema may have changed. The rejected topic gives each reason.

      - alert: StreamMinerLateEvents
        expr: |
          sum by (miner) (rate(stream_miner_late_events_total[1h]))
          > 0.01 * sum by (miner) (rate(stream_miner_accepted_events_total[1h]))
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Many events reach {{ $labels.miner }} after the window has passed them."
          description: A producer's clock may be wrong, or it is sending old orders.

      - alert: StreamMinerInputLost
        expr: min by (miner) (stream_miner_window_complete) == 0
        labels: {severity: warning}
        annotations:
          summary: "The window of {{ $labels.miner }} may lack baskets."
          description: Retention deleted unread input, or the input topic was made again.

      - alert: StreamMinerThresholdRaised
        expr: |
          max by (miner) (stream_miner_threshold_raised) == 1
          or sum by (miner) (increase(stream_miner_raised_updates_total[30m])) > 0
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.miner }} mines at a higher count than was asked for."
          description: Raise max_rules or max_candidates, or the thresholds.
