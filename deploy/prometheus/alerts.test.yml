# promtool test rules alerts.test.yml
rule_files: [alerts.yml]

tests:
  - name: a healthy site raises nothing
    interval: 1m
    input_series:
      - { series: 'up{job="reidstream"}', values: "1x20 0 1x20" }
      - { series: 'reidstream_camera_up{camera="a"}', values: "1x20 0 1x20" }
      - { series: 'reidstream_camera_up{camera="film"}', values: "0x41" }
      - { series: 'reidstream_camera_fault{camera="film",reason="ended"}', values: "1x41" }
      - { series: 'reidstream_camera_lag_seconds{camera="a"}', values: "0.1x20 9 0.1x20" }
      - { series: 'reidstream_camera_frames_total{camera="a"}', values: "0+1500x41" }
      - { series: 'reidstream_camera_dropped_frames_total{camera="a"}', values: "0+10x41" }
      - { series: 'reidstream_camera_bad_packets_total{camera="a"}', values: "0+1x41" }
      - { series: 'reidstream_camera_reconnections_total{camera="a"}', values: "0x20 2x20" }
      - { series: 'reidstream_camera_worker_restarts_total{camera="a"}', values: "0x20 1x20" }
      - { series: 'reidstream_camera_lost_reports_total{camera="a"}', values: "7x41" }
      - { series: 'reidstream_matcher_process_start_time_seconds', values: "1x20 2x20" }
      - { series: 'reidstream_rejected_messages_total{reason="version"}', values: "3x41" }
      - { series: 'reidstream_clock_error_seconds', values: "0.01x41" }
      - { series: 'reidstream_output_backlog_events{output="mqtt"}', values: "0x20 500 0x20" }
      - { series: 'reidstream_output_dropped_events_total{output="mqtt"}', values: "5x41" }
    promql_expr_test:
      - { expr: 'count_over_time(ALERTS{alertstate="firing"}[40m])', eval_time: 40m, exp_samples: [] }

  - name: each fault raises its own alert and no other
    interval: 1m
    input_series:
      - { series: 'up{job="reidstream"}', values: "1x20 0x20" }
      - { series: 'reidstream_camera_up{camera="cut"}', values: "0x40" }
      - { series: 'reidstream_camera_fault{camera="cut",reason="unreachable"}', values: "1x40" }
      - { series: 'reidstream_camera_reconnections_total{camera="cut"}', values: "0+20x40" }
      - { series: 'reidstream_camera_lag_seconds{camera="cut"}', values: "9x40" }
      - { series: 'reidstream_camera_up{camera="dark"}', values: "0x40" }
      - { series: 'reidstream_camera_fault{camera="dark",reason="black"}', values: "1x40" }
      - { series: 'reidstream_camera_up{camera="slow"}', values: "1x40" }
      - { series: 'reidstream_camera_lag_seconds{camera="slow"}', values: "3x40" }
      - { series: 'reidstream_camera_frames_total{camera="slow"}', values: "0+1500x40" }
      - { series: 'reidstream_camera_dropped_frames_total{camera="slow"}', values: "0+600x40" }
      - { series: 'reidstream_camera_up{camera="radio"}', values: "1x40" }
      - { series: 'reidstream_camera_frames_total{camera="radio"}', values: "0+1500x40" }
      - { series: 'reidstream_camera_bad_packets_total{camera="radio"}', values: "0+100x40" }
      - { series: 'reidstream_camera_up{camera="loose"}', values: "1x40" }
      - { series: 'reidstream_camera_reconnections_total{camera="loose"}', values: "0+2x40" }
      - { series: 'reidstream_camera_worker_restarts_total{camera="far"}', values: "0+1x40" }
      - { series: 'reidstream_camera_lost_reports_total{camera="far"}', values: "0x30 9x9" }
      - { series: 'reidstream_matcher_process_start_time_seconds', values: "0+60x40" }
      - { series: 'reidstream_rejected_messages_total{reason="version"}', values: "0+1x40" }
      - { series: 'reidstream_refused_keys_total', values: "0+1x40" }
      - { series: 'reidstream_clock_error_seconds', values: "-300x40" }
      - { series: 'reidstream_output_backlog_events{output="mqtt"}', values: "0+50x40" }
      - { series: 'reidstream_output_dropped_events_total{output="stdout"}', values: "0+1x40" }
    promql_expr_test:
      - expr: count by (alertname, camera) (ALERTS{alertstate="firing"})
        eval_time: 40m
        exp_samples:
          - { labels: '{alertname="ReidstreamDown"}', value: 1 }
          - { labels: '{alertname="ReidstreamCameraDown",camera="cut"}', value: 1 }
          - { labels: '{alertname="ReidstreamPictureUnusable",camera="dark"}', value: 1 }
          - { labels: '{alertname="ReidstreamLagging",camera="slow"}', value: 1 }
          - { labels: '{alertname="ReidstreamOverloaded",camera="slow"}', value: 1 }
          - { labels: '{alertname="ReidstreamStreamUnsteady",camera="radio"}', value: 1 }
          - { labels: '{alertname="ReidstreamStreamUnsteady",camera="loose"}', value: 1 }
          - { labels: '{alertname="ReidstreamRestarting",camera="far"}', value: 1 }
          - { labels: '{alertname="ReidstreamRestarting"}', value: 1 }
          - { labels: '{alertname="ReidstreamReportsLost",camera="far"}', value: 1 }
          - { labels: '{alertname="ReidstreamWorkerRefused"}', value: 2 }
          - { labels: '{alertname="ReidstreamClockStepped"}', value: 1 }
          - { labels: '{alertname="ReidstreamOutputBehind"}', value: 1 }
          - { labels: '{alertname="ReidstreamEventsDropped"}', value: 1 }
    alert_rule_test:
      - alertname: ReidstreamPictureUnusable
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: warning, camera: dark, reason: black }
            exp_annotations: { summary: "The picture of dark is black." }
