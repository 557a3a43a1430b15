# docs/operations.md says what to do about each alert. alerts.test.yml tests them with promtool.
groups:
  - name: gradewire
    rules:
      - alert: GradewireNoWorker
        expr: absent(up{job="gradewire-worker"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker answers, so nothing is being rated.

      - alert: GradewireWorkerNotReady
        expr: up{job="gradewire-worker"} == 0 or gradewire_ready == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Worker {{ $labels.instance }} is down or not ready.

      - alert: GradewireServerAway
        expr: min by (server) (gradewire_server_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A worker cannot use {{ $labels.server }}.

      - alert: GradewireStalled
        expr: max by (topic, partition) (gradewire_stalled_seconds) > 120
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Partition {{ $labels.partition }} of {{ $labels.topic }} has work but makes no progress.

      - alert: GradewireLag
        expr: max by (topic, partition) (gradewire_lag) > 10000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Partition {{ $labels.partition }} of {{ $labels.topic }} is {{ $value | humanize }} offsets behind.

      # A share, so that one refusal alerts a club and a steady trickle does not alert a large site.
      - alert: GradewireRejections
        expr: >
          sum(increase(gradewire_events_total{outcome="refused"}[15m]))
          / sum(increase(gradewire_events_total{outcome!="forwarded"}[15m])) > 0.01
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the last 15 minutes' records were rejected."

      # A start or a rebalance takes each partition over once.
      - alert: GradewireTakeovers
        expr: sum(increase(gradewire_takeovers_total[15m])) / count(gradewire_lag) > 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Workers keep taking partitions over again.

      # Under a stream of late results the oldest correction keeps changing, so this stays low.
      - alert: GradewireCorrectionUnfinished
        expr: max(gradewire_correcting_seconds) > 3600
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A correction has been unfinished for {{ $value | humanizeDuration }}.

      - alert: GradewirePoolSetAside
        expr: sum(gradewire_pools_set_aside) > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Pools that are not being rated, because their rule failed: {{ $value }}."

      - alert: GradewireTopicDropsRecords
        expr: max by (topic) (gradewire_topic_drops_records) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Kafka deletes records of {{ $labels.topic }} that must be kept.

      # The whole 95% interval must be off, so that a small pool's noise does not alert.
      # Luck alone stretches a sound Elo pool a little, hence the margin.
      - alert: GradewirePoolStretched
        expr: >
          max by (pool) (gradewire_pool_stretch_low) > 1.2
          or min by (pool) (gradewire_pool_stretch_high) < 0.8
        for: 1h
        labels: {severity: info}
        annotations:
          summary: The gaps between grades in {{ $labels.pool }} do not match its results.

      - alert: GradewireRedisMemory
        expr: max by (server) (gradewire_redis_used_bytes / gradewire_redis_limit_bytes) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Redis is {{ $value | humanizePercentage }} full, and rating stops when it is full.

      - alert: GradewireApiErrors
        expr: >
          sum(increase(gradewire_api_requests_total{route=~"/v1/.*", status=~"5.."}[5m]))
          / sum(increase(gradewire_api_requests_total{route=~"/v1/.*"}[5m])) > 0.05
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The API fails {{ $value | humanizePercentage }} of its requests.

      # Not every installation has a relay, so only one that ran in the last week is missed.
      - alert: GradewireNoRelay
        expr: count(present_over_time(up{job="gradewire-relay"}[1w])) unless count(up{job="gradewire-relay"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No relay answers, so the site's games are not reaching the service.

      - alert: GradewireRelayNotReady
        expr: up{job="gradewire-relay"} == 0 or gradewire_relay_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Relay {{ $labels.instance }} is down, or is waiting for Kafka or the schema registry.

      - alert: GradewireRelayLag
        expr: max by (instance) (gradewire_relay_lag) > 10000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Relay {{ $labels.instance }} is {{ $value | humanize }} offsets behind.

      - alert: GradewireRelayRejections
        expr: >
          sum(increase(gradewire_relay_records_total{outcome="rejected"}[15m]))
          / sum(increase(gradewire_relay_records_total{outcome!="filtered"}[15m])) > 0.01
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The relay rejected {{ $value | humanizePercentage }} of the last 15 minutes' games.
