"""What Prometheus sees of the outputs and the state."""

from collections.abc import Iterator

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from reidstream.outputs.follower import Follower
from reidstream.state.history import History


class OutputMetrics:
    def __init__(self, followers: list[Follower], history: History) -> None:
        self._followers, self._history = followers, history

    def collect(self) -> Iterator[Metric]:
        backlog = GaugeMetricFamily("reidstream_output_backlog_events", "Events yet to be delivered", labels=["output"])
        dropped = CounterMetricFamily("reidstream_output_dropped_events", "Events never delivered", labels=["output"])
        for follower in self._followers:
            backlog.add_metric([follower.sink.name], follower.backlog)
            dropped.add_metric([follower.sink.name], follower.dropped)
        yield from (backlog, dropped)
        yield GaugeMetricFamily("reidstream_state_bytes", "Size of the state database", self._history.whole_bytes)
