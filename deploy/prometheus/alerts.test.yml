# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: One dead worker warns, and only the last one is critical
    interval: 1m
    input_series:
      - {series: 'up{job="gradewire-worker", instance="a"}', values: 0x30}
      - {series: 'up{job="gradewire-worker", instance="b"}', values: 1x19 0x10}
    alert_rule_test:
      - {eval_time: 9m, alertname: GradewireWorkerNotReady}
      - eval_time: 15m
        alertname: GradewireWorkerNotReady
        exp_alerts:
          - exp_labels: {severity: warning, job: gradewire-worker, instance: a}
            exp_annotations: {summary: Worker a is down or not ready.}
      - {eval_time: 21m, alertname: GradewireNoWorker}
      - eval_time: 22m
        alertname: GradewireNoWorker
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No worker answers, so nothing is being rated."}

  - name: A worker that answers but stays unready warns
    interval: 1m
    input_series:
      - {series: 'gradewire_ready{instance="a"}', values: 0x15}
      - {series: 'gradewire_ready{instance="b"}', values: 0x5 1x10}
    alert_rule_test:
      - eval_time: 12m
        alertname: GradewireWorkerNotReady
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: Worker a is down or not ready.}

  - name: A server's restart passes, and its absence alerts
    interval: 1m
    input_series:
      - {series: 'gradewire_server_up{server="kafka"}', values: 1 1 1 0 1 1}
      - {series: 'gradewire_server_up{server="redis"}', values: 1 0 0 0 0 0}
    alert_rule_test:
      - eval_time: 3m
        alertname: GradewireServerAway
        exp_alerts:
          - exp_labels: {severity: critical, server: redis}
            exp_annotations: {summary: A worker cannot use redis.}

  - name: A slow batch passes, and a stuck partition alerts
    interval: 1m
    input_series:
      - {series: 'gradewire_stalled_seconds{topic="g", partition="0"}', values: 0+60x10}
      - {series: 'gradewire_stalled_seconds{topic="g", partition="1"}', values: 0 0 0 30 90 0}
    alert_rule_test:
      - eval_time: 4m
        alertname: GradewireStalled
        exp_alerts:
          - exp_labels: {severity: critical, topic: g, partition: "0"}
            exp_annotations: {summary: Partition 0 of g has work but makes no progress.}

  - name: An import that drains passes, and a lasting lag alerts
    interval: 1m
    input_series:
      - {series: 'gradewire_lag{topic="g", partition="0"}', values: 50000x12}
      - {series: 'gradewire_lag{topic="g", partition="1"}', values: 900000-100000x9 0 0 0}
    alert_rule_test:
      - {eval_time: 5m, alertname: GradewireLag}
      - eval_time: 11m
        alertname: GradewireLag
        exp_alerts:
          - exp_labels: {severity: warning, topic: g, partition: "0"}
            exp_annotations: {summary: Partition 0 of g is 50k offsets behind.}

  - name: A trickle of rejections passes, and a tenth alerts however many records are forwarded
    interval: 1m
    input_series:
      - {series: 'gradewire_events_total{outcome="rated"}', values: 0+900x60}
      - {series: 'gradewire_events_total{outcome="forwarded"}', values: 0+1000x60}
      - {series: 'gradewire_events_total{outcome="refused"}', values: 0+1x29 30+100x30}
    alert_rule_test:
      - {eval_time: 25m, alertname: GradewireRejections}
      - eval_time: 55m
        alertname: GradewireRejections
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: 10% of the last 15 minutes' records were rejected.}

  - name: A rebalance passes, and a partition that is taken over again and again alerts
    interval: 1m
    input_series:
      - {series: 'gradewire_lag{partition="0"}', values: 0x60}
      - {series: 'gradewire_lag{partition="1"}', values: 0x60}
      - {series: gradewire_takeovers_total, values: 2x9 4x19 4+3x30}
    alert_rule_test:
      - {eval_time: 20m, alertname: GradewireTakeovers}
      - eval_time: 50m
        alertname: GradewireTakeovers
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Workers keep taking partitions over again.}

  - name: Corrections that keep finishing pass, and one that never ends alerts
    interval: 10m
    input_series:
      - {series: 'gradewire_correcting_seconds{instance="a"}', values: 600 1200 0 600 1200 0 600 1200 0}
      - {series: 'gradewire_correcting_seconds{instance="b"}', values: 0+600x8}
    alert_rule_test:
      - {eval_time: 62m, alertname: GradewireCorrectionUnfinished}
      - eval_time: 72m
        alertname: GradewireCorrectionUnfinished
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: A correction has been unfinished for 1h 10m 0s.}

  - name: A pool that is set aside alerts until it is mended
    interval: 1m
    input_series:
      - {series: 'gradewire_pools_set_aside{instance="a"}', values: 0 1 1 1 0}
      - {series: 'gradewire_pools_set_aside{instance="b"}', values: 0x4}
    alert_rule_test:
      - eval_time: 3m
        alertname: GradewirePoolSetAside
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Pools that are not being rated, because their rule failed: 1."}
      - {eval_time: 4m, alertname: GradewirePoolSetAside}

  - name: Only the topic that drops its records alerts
    interval: 1m
    input_series:
      - {series: 'gradewire_topic_drops_records{topic="games"}', values: 1x6}
      - {series: 'gradewire_topic_drops_records{topic="homes"}', values: 0x6}
    alert_rule_test:
      - eval_time: 6m
        alertname: GradewireTopicDropsRecords
        exp_alerts:
          - exp_labels: {severity: critical, topic: games}
            exp_annotations: {summary: Kafka deletes records of games that must be kept.}

  - name: A wide interval passes, and a stretched or a squeezed pool alerts
    interval: 1m
    input_series:
      - {series: 'gradewire_pool_stretch_low{pool="small"}', values: 0.8x70}
      - {series: 'gradewire_pool_stretch_high{pool="small"}', values: 2.4x70}
      - {series: 'gradewire_pool_stretch_low{pool="wide"}', values: 1.25x70}
      - {series: 'gradewire_pool_stretch_high{pool="wide"}', values: 1.4x70}
      - {series: 'gradewire_pool_stretch_low{pool="young"}', values: 0.6x70}
      - {series: 'gradewire_pool_stretch_high{pool="young"}', values: 0.7x70}
    alert_rule_test:
      - eval_time: 65m
        alertname: GradewirePoolStretched
        exp_alerts:
          - exp_labels: {severity: info, pool: wide}
            exp_annotations: {summary: The gaps between grades in wide do not match its results.}
          - exp_labels: {severity: info, pool: young}
            exp_annotations: {summary: The gaps between grades in young do not match its results.}

  - name: Redis alerts once it has been over four fifths full for a while
    interval: 1m
    input_series:
      - {series: 'gradewire_redis_used_bytes{server="redis", instance="a"}', values: 70x9 90x10}
      - {series: 'gradewire_redis_limit_bytes{server="redis", instance="a"}', values: 100x20}
    alert_rule_test:
      - {eval_time: 12m, alertname: GradewireRedisMemory}
      - eval_time: 16m
        alertname: GradewireRedisMemory
        exp_alerts:
          - exp_labels: {severity: warning, server: redis}
            exp_annotations: {summary: "Redis is 90% full, and rating stops when it is full."}

  - name: The API's own failures alert, and its clients' mistakes do not
    interval: 1m
    input_series:
      - {series: 'gradewire_api_requests_total{route="/v1/events", status="422"}', values: 0+10x30}
      - {series: 'gradewire_api_requests_total{route="/v1/events", status="503"}', values: 0x10 10+10x19}
    alert_rule_test:
      - {eval_time: 10m, alertname: GradewireApiErrors}
      - eval_time: 25m
        alertname: GradewireApiErrors
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: The API fails 50% of its requests.}

  - name: A relay that has gone is missed, and one that never ran is not
    interval: 1m
    input_series:
      - {series: 'up{job="gradewire-relay", instance="a"}', values: _x10 1x9 stale}
    alert_rule_test:
      - {eval_time: 9m, alertname: GradewireNoRelay}
      - {eval_time: 19m, alertname: GradewireNoRelay}
      - eval_time: 60m
        alertname: GradewireNoRelay
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No relay answers, so the site's games are not reaching the service."}

  - name: A relay that waits, lags and rejects games raises an alert for each
    interval: 1m
    input_series:
      - {series: 'gradewire_relay_ready{instance="a"}', values: 0x20}
      - {series: 'gradewire_relay_lag{instance="a"}', values: 20000x20}
      - {series: 'gradewire_relay_records_total{outcome="filtered"}', values: 0+9000x20}
      - {series: 'gradewire_relay_records_total{outcome="relayed"}', values: 0+9x20}
      - {series: 'gradewire_relay_records_total{outcome="rejected"}', values: 0+1x20}
    alert_rule_test:
      - {eval_time: 4m, alertname: GradewireRelayNotReady}
      - {eval_time: 9m, alertname: GradewireRelayLag}
      - eval_time: 20m
        alertname: GradewireRelayNotReady
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: "Relay a is down, or is waiting for Kafka or the schema registry."}
      - eval_time: 20m
        alertname: GradewireRelayLag
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: Relay a is 20k offsets behind.}
      - eval_time: 20m
        alertname: GradewireRelayRejections
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The relay rejected 10% of the last 15 minutes' games."}
