# The alerts and the Grafana dashboard expect the jobs to have these names.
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

  - job_name: gradewire-api
    dns_sd_configs:
      - names: [api]
        type: A
        port: 8000

  # With no relay running, this job has no targets, and raises no alert.
  - job_name: gradewire-relay
    dns_sd_configs:
      - names: [relay]
        type: A
        port: 8000
