global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: reidstream
    authorization:
      credentials_file: /run/secrets/scrape_token # The same as `scrape_token_file` in [console].
    static_configs:
      - targets: ["reidstream:8080"]
