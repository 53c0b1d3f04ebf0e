import json
import re
import subprocess
from urllib.parse import urlencode

import yaml

from tests.support.needs import ROOT, program
from tests.support.processes import Program, fetch, free_port, wait_until
from tools import dashboard

PROMETHEUS = ROOT / "deploy/prometheus"
DASHBOARD = (ROOT / "deploy/grafana/reidstream.json").read_text()
VARIABLES = {"$site": ".*", "$camera": ".*", "$__rate_interval": "1m", "$__range": "1h"}


def test_the_dashboard_is_what_its_builder_builds():
    assert dashboard.build() == DASHBOARD


def test_the_alerts_pass_their_tests_and_each_has_one():
    result = subprocess.run([program("promtool"), "test", "rules", "alerts.test.yml"], cwd=PROMETHEUS)
    assert result.returncode == 0
    alerts = set(re.findall(r"alert: (\w+)", (PROMETHEUS / "alerts.yml").read_text()))
    assert set(re.findall(r'alertname="(\w+)"', (PROMETHEUS / "alerts.test.yml").read_text())) == alerts


def test_prometheus_scrapes_with_its_token_and_every_query_has_data(daemon, config, two_views, tmp_path, cleanup):
    binary, port, web = program("prometheus"), free_port(), f"127.0.0.1:{free_port()}"
    (token := tmp_path / "token").write_text("a token that is long enough\n")
    scraping = yaml.safe_load((PROMETHEUS / "prometheus.yml").read_text())
    scraping["global"]["scrape_interval"] = "1s"
    scraping["rule_files"] = [str(PROMETHEUS / name) for name in scraping["rule_files"]]
    (job,) = scraping["scrape_configs"]
    job["authorization"]["credentials_file"] = str(token)
    job["static_configs"] = [{"targets": [f"127.0.0.1:{port}"]}]
    (tmp_path / "prometheus.yml").write_text(json.dumps(scraping))
    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={web}"]
    server = cleanup.enter_context(Program([binary, *options], cwd=tmp_path))
    cameras = {video.stem: {"source": video, "loop": True} for video in two_views}
    cameras["bad"] = {"source": f"rtsp://127.0.0.1:{free_port()}/a"}
    daemon("run", "--config", config("[console]\nscrape_token_file = 'token'", **cameras), "--listen", port)
    server.wait_for_log("Server is ready")

    def has_data(query):
        series = json.loads(fetch(f"http://{web}/api/v1/query?{urlencode({'query': query})}"))["data"]["result"]
        return any(each["value"][1] != "NaN" for each in series)

    panels = json.loads(DASHBOARD)["panels"]
    queries = [target["expr"] for panel in panels for target in panel.get("targets", ())]
    assert len(queries) > 20
    named = re.findall(r"reidstream_\w+", DASHBOARD + (PROMETHEUS / "alerts.yml").read_text())
    for query in [*queries, *sorted(set(named))]:
        query = re.sub(r"\$\w+", lambda variable: VARIABLES[variable[0]], query)
        wait_until(lambda: has_data(query), query)  # noqa: B023

    exposed = fetch(f"http://127.0.0.1:{port}/metrics", token.read_text().strip())
    subprocess.run([program("promtool"), "check", "metrics"], input=exposed, text=True, check=True)
    manual = (ROOT / "docs/monitoring.md").read_text()
    names = re.findall(r"# TYPE (\w+)", exposed)
    assert all(name.startswith("reidstream_") for name in names)
    assert [name for name in names if "_process_" not in name and f"`{name[11:]}`" not in manual] == []
