"""Builds the Grafana dashboard.

Usage: python -m tools.dashboard > deploy/grafana/reidstream.json
"""

from grafana_foundation_sdk.builders import bargauge, dashboard, prometheus, stat, statetimeline, timeseries
from grafana_foundation_sdk.builders import common as options
from grafana_foundation_sdk.cog.encoder import JSONEncoder
from grafana_foundation_sdk.models import common
from grafana_foundation_sdk.models import dashboard as model

SOURCE = model.DataSourceRef(type_val="prometheus", uid="${source}")
SITE = 'instance=~"$site"'
CAMERAS = f'{SITE}, camera=~"$camera"'
BY_CAMERA = "{{camera}}"


def rate(counter, labels=CAMERAS):
    return f"rate(reidstream_{counter}_total{{{labels}}}[$__rate_interval])"


def gauge(name, labels=CAMERAS):
    return f"reidstream_{name}{{{labels}}}"


def panel(kind, title, queries, unit="short", span=8, height=8, instant=False):
    """`queries` maps each legend to its expression."""
    built = kind.Panel().title(title).datasource(SOURCE).unit(unit).min(0).span(span).height(height)
    for name, (legend, expression) in zip("ABCDEF", queries.items(), strict=False):
        query = prometheus.Dataquery().ref_id(name).expr(expression).legend_format(legend)
        built.with_target(query.instant() if instant else query.range())
    if instant:
        built.reduce_options(options.ReduceDataOptions().calcs(["lastNotNull"]))
    else:
        built.legend(options.VizLegendOptions().show_legend(kind is timeseries))
    return built


def graph(title, queries, unit="short"):
    return panel(timeseries, title, queries, unit).show_points(common.VisibilityMode.NEVER)


def figure(title, expression, unit="short", alarm_from=None):
    colours = steps("green", {alarm_from: "red"}) if alarm_from else steps("text", {})
    return panel(stat, title, {title: expression}, unit, span=4, height=4, instant=True).thresholds(colours)


def steps(lowest, above):
    levels = [model.Threshold(None, lowest), *(model.Threshold(*step) for step in above.items())]
    return dashboard.ThresholdsConfig().mode(model.ThresholdsMode.ABSOLUTE).steps(levels)


def choice(name, query):
    variable = dashboard.QueryVariable(name).label(name.title()).datasource(SOURCE).query(query)
    return variable.refresh(model.VariableRefresh.ON_TIME_RANGE_CHANGED).multi(True).include_all(True).all_value(".*")


def rows():
    up, lag = gauge("camera_up"), gauge("camera_lag_seconds")
    states = {"0": model.ValueMappingResult("down", "red"), "1": model.ValueMappingResult("up", "green")}
    crossings = f'increase(reidstream_matches_total{{{SITE}, to_camera=~"$camera"}}[$__range])'
    decisions = f"rate(reidstream_matching_seconds_bucket{{{SITE}}}[$__rate_interval])"
    yield (
        "Now",
        [
            figure("Cameras up", f"sum({up})"),
            figure("Cameras down", f"sum(1 - {up})", alarm_from=1),
            figure("Worst lag", f"max({lag} * {up})", "s", alarm_from=2),
            figure("Seen now, summed over cameras", f"sum({gauge('camera_people')})"),
            figure("People in the gallery", f"sum({gauge('gallery_people', SITE)})"),
            figure("State on disk", f"sum({gauge('state_bytes', SITE)})", "bytes"),
        ],
    )
    yield (
        "People",
        [
            graph("People in view", {BY_CAMERA: gauge("camera_people")}),
            graph("Events a minute", {"{{type}}": f"60 * sum by (type) ({rate('person_events')})"}),
            panel(
                bargauge,
                "Matches between cameras",
                {"{{from_camera}} → {{to_camera}}": f"topk(12, round(sum by (from_camera, to_camera) ({crossings})))"},
                instant=True,
            )
            .orientation(common.VizOrientation.HORIZONTAL)
            .thresholds(steps("blue", {})),
        ],
    )
    yield (
        "Cameras",
        [
            panel(statetimeline, "Health", {BY_CAMERA: up}, span=16).mappings([model.ValueMap(options=states)]),
            panel(stat, "Faults", {"{{camera}}: {{reason}}": gauge("camera_fault")}, instant=True)
            .text_mode(common.BigValueTextMode.NAME)
            .thresholds(steps("green", {1: "red"}))
            .no_value("None"),
            graph("Lag", {BY_CAMERA: lag}, "s"),
            graph("Frames a second", {BY_CAMERA: rate("camera_frames")}),
            graph("Dropped frames a second", {BY_CAMERA: rate("camera_dropped_frames")}),
            graph("Bad packets a second", {BY_CAMERA: rate("camera_bad_packets")}),
            graph("Reconnections a minute", {BY_CAMERA: f"60 * {rate('camera_reconnections')}"}),
            graph("Worker restarts a minute", {BY_CAMERA: f"60 * {rate('camera_worker_restarts')}"}),
        ],
    )
    yield (
        "Matcher",
        [
            graph("Gallery size", {"{{instance}}": gauge("gallery_people", SITE)}),
            graph("Time to match, 99th percentile", {"{{instance}}": f"histogram_quantile(0.99, {decisions})"}, "s"),
            graph("Memory", {"{{instance}}": gauge("matcher_process_resident_memory_bytes", SITE)}, "bytes"),
            graph(
                "Messages lost or refused a second",
                {
                    "lost": f"sum({rate('camera_lost_reports')})",
                    "{{reason}}": f"sum by (reason) ({rate('rejected_messages', SITE)})",
                    "unknown key": f"sum({rate('refused_keys', SITE)})",
                },
            ),
            graph("Events waiting for an output", {"{{output}}": gauge("output_backlog_events", SITE)}),
            graph("Events dropped a second", {"{{output}}": rate("output_dropped_events", SITE)}),
        ],
    )


def build():
    board = (
        dashboard.Dashboard("reidstream")
        .uid("reidstream")
        .time("now-6h", "now")
        .refresh("30s")
        .with_variable(dashboard.DatasourceVariable("source").label("Prometheus").type("prometheus"))
        .with_variable(choice("site", "label_values(reidstream_gallery_people, instance)"))
        .with_variable(choice("camera", f"label_values({gauge('camera_up', SITE)}, camera)"))
    )
    for title, panels in rows():
        board.with_row(dashboard.Row(title))
        for each in panels:
            board.with_panel(each)
    return JSONEncoder(sort_keys=True, indent=1).encode(board.build()) + "\n"


if __name__ == "__main__":
    print(build(), end="")
