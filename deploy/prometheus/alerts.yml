groups:
  - name: reidstream
    rules:
      - alert: ReidstreamDown
        expr: up{job="reidstream"} == 0 or absent(up{job="reidstream"})
        for: 2m
        labels: { severity: critical }
        annotations: { summary: "reidstream does not answer, or refuses the scrape token." }

      - alert: ReidstreamCameraDown
        expr: |
          reidstream_camera_up == 0
            unless ignoring (reason) reidstream_camera_fault{reason=~"black|covered|frozen|ended"}
        for: 1m
        labels: { severity: critical }
        annotations: { summary: "{{ $labels.camera }} gives no pictures. `reidstream check` says why." }

      - alert: ReidstreamPictureUnusable
        expr: reidstream_camera_fault{reason=~"black|covered|frozen"}
        for: 1m
        labels: { severity: warning }
        annotations: { summary: "The picture of {{ $labels.camera }} is {{ $labels.reason }}." }

      - alert: ReidstreamLagging
        expr: reidstream_camera_lag_seconds > 2 and reidstream_camera_up == 1
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "Events from {{ $labels.camera }} are late. Check the processor and the network." }

      - alert: ReidstreamOverloaded
        expr: rate(reidstream_camera_dropped_frames_total[5m]) / rate(reidstream_camera_frames_total[5m]) > 0.2
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "{{ $labels.camera }} drops frames. Use smaller streams or more cores." }

      - alert: ReidstreamStreamUnsteady
        expr: |
          (
            rate(reidstream_camera_bad_packets_total[15m]) / rate(reidstream_camera_frames_total[15m]) > 0.02
            or increase(reidstream_camera_reconnections_total[15m]) > 10
          ) and min_over_time(reidstream_camera_up[1m]) == 1
        for: 15m
        labels: { severity: warning }
        annotations: { summary: "The stream of {{ $labels.camera }} keeps breaking. Check its cable or radio." }

      - alert: ReidstreamRestarting
        expr: |
          increase(reidstream_camera_worker_restarts_total[30m]) > 3
            or changes(reidstream_matcher_process_start_time_seconds[30m]) > 3
        labels: { severity: warning }
        annotations: { summary: "A process keeps starting again. The log says why." }

      - alert: ReidstreamReportsLost
        expr: increase(reidstream_camera_lost_reports_total[15m]) > 0
        labels: { severity: warning }
        annotations: { summary: "The worker of {{ $labels.camera }} could not reach the matcher, and lost sightings." }

      - alert: ReidstreamWorkerRefused
        expr: increase(reidstream_rejected_messages_total[15m]) > 0 or increase(reidstream_refused_keys_total[15m]) > 0
        labels: { severity: warning }
        annotations: { summary: "A worker sends bad messages, is of another version, or has an unknown key." }

      - alert: ReidstreamClockStepped
        expr: abs(reidstream_clock_error_seconds) > 60
        for: 5m
        labels: { severity: warning }
        annotations: { summary: "Event times differ from the system's clock by more than a minute." }

      - alert: ReidstreamOutputBehind
        expr: reidstream_output_backlog_events > 100
        for: 10m
        labels: { severity: warning }
        annotations: { summary: "The output {{ $labels.output }} is not taking events." }

      - alert: ReidstreamEventsDropped
        expr: increase(reidstream_output_dropped_events_total[15m]) > 0
        labels: { severity: critical }
        annotations: { summary: "The output {{ $labels.output }} has missed events." }
