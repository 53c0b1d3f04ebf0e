apiVersion: 1
providers:
  - { name: reidstream, type: file, options: { path: /etc/grafana/dashboards } }
