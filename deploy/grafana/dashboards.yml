apiVersion: 1
providers:
  - name: Gradewire
    type: file
    options:
      path: /etc/grafana/dashboards
