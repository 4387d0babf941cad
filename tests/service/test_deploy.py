"""The files in deploy/, and the manual, name only what the product has."""

import json
import re
import tomllib
from pathlib import Path

import pytest
import yaml

from stream_miner.cli.daemon import run
from stream_miner.monitoring import metrics
from stream_miner.settings import Settings, load

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"
SERIES = {
    metrics.PREFIX + metric.name + suffix: metric
    for metric in metrics.ALL
    for suffix in (("_bucket", "_sum", "_count") if metric.kind == "histogram" else ("",))
}


def queries():
    (group,) = yaml.safe_load((DEPLOY / "prometheus/alerts.yml").read_text())["groups"]
    panels = json.loads((DEPLOY / "grafana/dashboard.json").read_text())["panels"]
    return [each["expr"] for each in group["rules"] + [t for panel in panels for t in panel["targets"]]]


def test_every_query_names_real_metrics_and_their_labels():
    for query in queries():
        names = re.findall(rf"{metrics.PREFIX}\w+", query)
        assert names, query
        assert set(names) <= SERIES.keys()
        labels = {label for listed in re.findall(r"by \((.*?)\)", query) for label in listed.split(", ")}
        assert labels <= {"miner", "le", *(SERIES[name].label for name in names)}, query


def test_the_manual_lists_every_metric_with_its_meaning():
    manual = (ROOT / "docs/monitoring.md").read_text()
    rows = re.findall(
        r"^\| `(\w+)(?:\{\w+\})?` \| (counter|gauge|histogram) \| (.+) \|$", manual, re.MULTILINE
    )
    assert rows == [(metric.name, metric.kind, metric.meaning) for metric in metrics.ALL]


@pytest.mark.parametrize(
    "name", ["deploy/Dockerfile", "deploy/systemd/stream-miner.service", "docker-compose.yml"]
)
def test_variables_are_settings(name):
    variables = re.findall(r"STREAM_MINER_(\w+)", (ROOT / name).read_text())
    assert variables
    assert set(map(str.lower, variables)) <= set(Settings.__struct_fields__)


def test_the_pods_get_arguments_and_settings_that_run_accepts(tmp_path):
    folder, roles = DEPLOY / "kubernetes", []
    for path in folder.glob("*.yaml"):
        for deployment in (
            each for each in yaml.safe_load_all(path.read_text()) if each["kind"] == "Deployment"
        ):
            (container,) = deployment["spec"]["template"]["spec"]["containers"]
            roles.append(run.make_context("run", container["args"][1:]).params["role"])
    assert sorted(roles) == ["all", "serve"]
    (token := tmp_path / "http-token").write_text("0123456789abcdef" * 4)
    given = tomllib.loads((folder / "settings.toml").read_text())
    assert load(given | {"http_token_file": token}).log_format == "json"


def test_the_manifests_name_this_release():
    (image,) = yaml.safe_load((DEPLOY / "kubernetes/kustomization.yaml").read_text())["images"]
    assert image["newTag"] == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
