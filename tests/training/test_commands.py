import json
import re
import sys
from pathlib import Path

import pytest

from reidstream import cli
from reidstream.metric import Model
from reidstream.networks import METRIC
from reidstream.training import Dataset, fit
from tests.support import needs
from tests.support.processes import reidstream
from tests.training import crowd


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs the command in this process, which saves importing scipy each time. Gives its code, stdout and stderr."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["reidstream", *map(str, arguments)])
        monkeypatch.setattr("logging.root.handlers", [])
        monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
        with pytest.raises(SystemExit) as leaving:
            cli.main()
        return leaving.value.code or 0, *capsys.readouterr()

    return run


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return crowd.write(tmp_path_factory.mktemp("site"), crowd.by_camera, people=16, views=4)


@pytest.mark.parametrize("how", ["--method=rbml", "--method=mkml", "--method=fused", "--base=packaged"])
def test_a_trained_model_matches_other_people(how, command, site, tmp_path):
    others = crowd.write(tmp_path / "others", lambda p, v: f"{'spare' if p <= 16 else 'new'}/{p:03}/{v}.png", 28)
    assert command("train", site, how, "--output", tmp_path / "site.model")[0] == 0
    result = json.loads(command("evaluate", others / "new", "--model", tmp_path / "site.model", "--json")[1])
    assert (result["test_people"], result["train_people"]) == (12, 0)
    assert result["rank"]["1"] > 50  # Chance is 8.


def test_python_gives_the_commands_model(command, site, tmp_path):
    command("train", site, "--method", "mkml", "--output", tmp_path / "command.model")
    dataset = Dataset.open(site)
    crops = [dataset.image(row) for row in range(len(dataset))]
    fit(crops, dataset.labels.people, dataset.labels.cameras, method="mkml").save(tmp_path / "python.model")
    assert (tmp_path / "python.model").read_bytes() == (tmp_path / "command.model").read_bytes()


def test_saved_splits_give_the_same_figures(command, site, tmp_path):
    common = ("evaluate", site, "--method", "rbml", "--recipe", "mahalanobis", "--json")
    first = command(*common, "--train-people", 3, "--trials", 3, "--save-splits", tmp_path / "splits.json")[1]
    assert command(*common, "--splits", tmp_path / "splits.json")[1] == first
    assert len(json.loads(first)["rank1_by_trial"]) == 3


def test_the_report_is_one_page_in_which_names_stay_text(command, tmp_path):
    folder = crowd.write(tmp_path / "<b>set", lambda p, v: f'cam {v}/{p}"><script>.png')
    assert command("train", folder, "--output", tmp_path / "model", "--report", tmp_path / "report.html")[0] == 0
    page = (tmp_path / "report.html").read_text()
    for part in ("CMC curves", "Eigen-spectrum", "Same and different", "Feature weights", 'class="match"', "Misses"):
        assert part in page
    assert set(re.findall(r'src="(\w+):', page)) == {"data"}
    assert "<script" not in page
    assert "<b>" not in page


@pytest.mark.parametrize(("paper", "row"), [("rbml", "lmnn"), ("mkml", "in-sample-relief")])
def test_each_paper_gives_its_tables(paper, row, command, site):
    code, output, _ = command("reproduce", paper, site, "--trials", 2)
    assert code == 0
    assert re.search(rf"^{row} +\d+\.\d ± \d+\.\d", output, re.MULTILINE)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("evaluate SITE", "--method or --model"),
        ("evaluate SITE --model packaged --method rbml", "cannot go with --method"),
        ("evaluate SITE --method rbml --recipe best2", "its recipes are"),
        ("evaluate SITE --method rbml --train-people 15", "too few people"),
        ("evaluate SITE --model junk", "model file junk is damaged"),
        ("evaluate nowhere --method rbml", "no data set at nowhere"),
        ("evaluate junk --method rbml", "junk is not a folder"),
        ("evaluate few --method rbml", "too few people"),
        ("train few --output model", "too few people"),
        ("train junk --output junk", "would overwrite the data set"),
        ("train SITE --output nowhere/model", "cannot write nowhere/model"),
        ("train SITE --output model --embedder junk", "embedder junk"),
    ],
)
def test_bad_usage_exits_2_with_the_cause(arguments, message, command, site, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    crowd.write(tmp_path / "few", crowd.by_camera, people=3)
    Path("junk").write_text("junk")
    code, output, errors = command(*(site if word == "SITE" else word for word in arguments.split()))
    assert (code, output) == (2, "")
    assert message in errors
    assert not Path("model").exists()


def evaluate_viper(cache, *options):
    return json.loads(
        reidstream("evaluate", needs.shared("data/VIPeR.zip"), "--cache", cache, "--json", *options).stdout
    )


def test_rbml_reaches_the_papers_rank_1_on_viper(tmp_path):
    paper = ("--method", "rbml", "--recipe", "paper")
    assert evaluate_viper(tmp_path, *paper)["rank"]["1"] >= 27.2
    assert evaluate_viper(tmp_path, *paper, "--train-people", 100)["rank"]["1"] >= 13.1


def test_fused_beats_each_of_its_features_on_viper_and_is_the_packaged_model(tmp_path):
    result = evaluate_viper(tmp_path, "--method", "fused")
    assert result["rank"]["1"] >= max(68, *(alone["rank"]["1"] for alone in result["alone"].values()))
    reidstream("train", needs.shared("data/VIPeR.zip"), "--output", tmp_path / "model", "--cache", tmp_path)
    trained, packaged = Model.load(tmp_path / "model"), Model.load(METRIC)
    assert trained.fingerprint == packaged.fingerprint
    # Loosely, since int8 inference rounds differently on other processors.
    assert [part.weight for part in trained.parts] == pytest.approx([part.weight for part in packaged.parts], rel=0.05)
