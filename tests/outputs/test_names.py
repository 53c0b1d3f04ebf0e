from tests.state.test_history import stored_events
from tests.support.processes import events_in, reidstream

FILES = {"<script>": "%3Cscript%3E.txt", "=1+1": "=1+1.txt", "a/#": "a%2F#.txt", "../up": "..%2Fup.txt"}


def test_a_cameras_name_stays_text_in_events_and_file_names(tmp_path, nobody):
    sources = [f"{name}={nobody}" for name in FILES]
    run = reidstream("run", *sources, "--mot", tmp_path / "mot", "--state", tmp_path / "state")
    assert {event["camera"] for event in events_in(run.stdout)} == set(FILES)
    assert stored_events(tmp_path / "state") == events_in(run.stdout)
    written = {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*.txt")}
    assert written == {f"{folder}/{file}" for folder in ("mot", "mot/first") for file in FILES.values()}
