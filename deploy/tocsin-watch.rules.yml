# Prometheus alert rules for the watcher itself. They expect a scrape job named tocsin-watch.
# Incidents need no rule: the watcher sends them to Alertmanager. See docs/paging.md.
groups:
  - name: tocsin-watch
    rules:
      - alert: TocsinWatcherDead
        expr: up{job="tocsin-watch"} == 0 or absent(up{job="tocsin-watch"})
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: The watcher does not answer, so no anomaly is being reported.

      - alert: TocsinMonitorStalled
        expr: tocsin_watch_monitor_round_age_seconds > 600 + 3 * tocsin_watch_monitor_interval_seconds
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: The monitor {{ $labels.monitor }} has stopped finishing its rounds.

      - alert: TocsinMonitorFailing
        expr: tocsin_watch_monitor_up == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The monitor {{ $labels.monitor }} keeps failing. The console says why.

      - alert: TocsinReceiverDown
        expr: tocsin_watch_receiver_up == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: The receiver {{ $labels.receiver }} does not accept notifications.

      - alert: TocsinSettingsRefused
        expr: tocsin_watch_settings_up == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The watch file has a mistake. Older settings are at work, and a restart would fail.
