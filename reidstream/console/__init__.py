"""What `--listen` serves: the console's pages, the JSON API, /metrics and /healthz."""
