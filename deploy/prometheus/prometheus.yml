# The alerts and the Grafana dashboard expect the job to be named gradewire-worker.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: gradewire-worker
    # Docker Compose gives the name one address for each worker, so `--scale worker=3` needs no change here.
    dns_sd_configs:
      - names: [worker]
        type: A
        port: 8000
