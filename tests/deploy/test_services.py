"""The examples for systemd, Docker, Kubernetes and nginx, as far as they can be tried without the first three."""

import http.client
import json
import ssl
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import msgspec
import pytest
import yaml

from reidstream import settings
from tests.support.needs import ROOT, program
from tests.support.processes import PATIENCE, Program, free_port, listening, wait_until
from tests.support.tls import certify

DEPLOY = ROOT / "deploy"
UNIT = (DEPLOY / "systemd/reidstream@.service").read_text()
SERVICE = yaml.safe_load((DEPLOY / "docker/compose.yaml").read_text())["services"]["reidstream"]
BIN = Path(sys.executable).parent


def container(role):
    *_, workload = yaml.safe_load_all((DEPLOY / f"kubernetes/{role}.yaml").read_text())
    return workload["spec"]["template"]["spec"]["containers"][0]


def paths_in(value):
    if isinstance(value, dict | tuple):
        return [path for item in (value.values() if isinstance(value, dict) else value) for path in paths_in(item)]
    return [Path(value)] if isinstance(value, str) and value.startswith("/") else []


def test_systemd_accepts_the_unit_and_it_keeps_events_out_of_the_journal(tmp_path):
    (unit := tmp_path / "reidstream@run.service").write_text(UNIT.replace("/opt/reidstream/bin", str(BIN)))
    result = subprocess.run([program("systemd-analyze"), "verify", unit], capture_output=True, text=True)
    assert (result.returncode, "reidstream" in result.stderr) == (0, False), result.stderr
    assert "\nStandardOutput=null\n" in UNIT
    assert settings.load(DEPLOY / "systemd/reidstream.toml").state.folder == "/var/lib/reidstream"


@pytest.mark.parametrize("example", ["matcher", "worker", "compose"])
def test_every_path_in_a_containers_settings_is_mounted(example):
    if example == "compose":
        file = DEPLOY / "docker/settings/reidstream.toml"
        mounts = [volume.split(":")[1] for volume in SERVICE["volumes"]]
        mounts += [f"/run/secrets/{secret}" for secret in SERVICE["secrets"]]
    else:
        file = DEPLOY / f"kubernetes/{example}.toml"
        mounts = [mount["mountPath"] for mount in container(example)["volumeMounts"]]
    paths = paths_in(msgspec.to_builtins(settings.load(file)))
    assert paths and [path for path in paths if not any(map(path.is_relative_to, mounts))] == []


@pytest.mark.parametrize("entry", [SERVICE["entrypoint"], container("matcher")["command"]], ids=["compose", "k8s"])
def test_a_container_logs_no_events(entry, nobody):
    command = [word.replace("$$", "$") for word in entry]
    result = subprocess.run([*command, "run", nobody], env={"PATH": f"{BIN}:/bin"}, capture_output=True, text=True)
    assert (result.returncode, result.stdout, "0 people" in result.stderr) == (0, "", True)


def test_events_stream_through_the_tls_proxy(daemon, config, nobody, tmp_path, cleanup):
    nginx, port, secure_port, token = program("nginx"), free_port(), free_port(), "a token that is long enough"
    certificate, _ = certify(tmp_path)
    site = (DEPLOY / "nginx/reidstream.conf").read_text().replace("/etc/ssl/reidstream", str(tmp_path))
    site = site.replace("listen 443", f"listen 127.0.0.1:{secure_port}").replace(":8080", f":{port}")
    spools = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    (tmp_path / "nginx.conf").write_text(f"daemon off; pid pid; events {{}} http {{ {spools}\n{site} }}")
    proxy = cleanup.enter_context(Program([nginx, "-p", tmp_path, "-c", "nginx.conf", "-e", "stderr"]))
    console = f"[console]\ntoken = '{token}'\nallowed_hosts = ['reidstream.example']"
    run = daemon("run", "--config", config(console, a={"source": nobody, "loop": True}), "--listen", port)
    first = run.wait_for(state="up")
    wait_until(lambda: listening(secure_port), lambda: proxy.log)

    def get(path, **headers):
        context = ssl.create_default_context(cafile=certificate)
        link = http.client.HTTPSConnection("127.0.0.1", secure_port, context=context, timeout=PATIENCE)
        name = f"reidstream.example:{secure_port}"
        cleanup.enter_context(closing(link))
        link.request("GET", path, headers={"Host": name, "Origin": f"https://{name}", **headers})
        return link.getresponse()

    assert (get("/healthz").status, get("/metrics").status) == (200, 401)
    lines = get("/api/stream?after=0", Authorization=f"Bearer {token}")
    assert json.loads(next(line for line in lines if line.startswith(b"data:"))[5:]) == first
