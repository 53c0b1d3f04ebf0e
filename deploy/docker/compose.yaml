# Put the four variables named under `secrets` in a file .env beside this one, then: docker compose up -d
name: reidstream

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: { driver: local }

services:
  reidstream:
    <<: *service
    image: reidstream
    build: { context: ../.., dockerfile: deploy/docker/Dockerfile }
    init: true
    # Events stay out of Docker's log, where retention and `forget` would not reach them.
    entrypoint: [sh, -c, 'exec reidstream "$$@" >/dev/null', reidstream]
    command: [run, --config, /etc/reidstream/reidstream.toml]
    stop_grace_period: 40s
    ulimits: { core: 0 }
    ports: ["127.0.0.1:8080:8080"]
    volumes:
      - ./settings:/etc/reidstream:ro
      - state:/var/lib/reidstream
    secrets: [console_token, scrape_token, camera_password]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8080/healthz')"]

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ../prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    secrets: [scrape_token]

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana_password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/reidstream.json
      # Each of these would contact the internet.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"
    volumes:
      - ../grafana/datasource.yml:/etc/grafana/provisioning/datasources/reidstream.yml:ro
      - ../grafana/provider.yml:/etc/grafana/provisioning/dashboards/reidstream.yml:ro
      - ../grafana/reidstream.json:/etc/grafana/dashboards/reidstream.json:ro
      - grafana:/var/lib/grafana
    secrets: [grafana_password]

volumes:
  state:
  prometheus:
  grafana:

secrets:
  console_token: { environment: REIDSTREAM_TOKEN }
  scrape_token: { environment: SCRAPE_TOKEN }
  camera_password: { environment: CAMERA_PASSWORD }
  grafana_password: { environment: GRAFANA_PASSWORD }
