"""An uplink and a switchboard, over real sockets, taking turns on one thread."""

import time

import pytest
from msgspec import structs

from reidstream.daemon.bookmarks import Bookmarks
from reidstream.daemon.switchboard import CLAIM_SECONDS, Switchboard
from reidstream.settings.address import Address
from reidstream.wire import keys, uplink
from reidstream.wire.messages import WINDOW, Counts, Report, Wanted
from reidstream.wire.sockets import Destination, Listener
from tests.support.processes import free_port, wait_until

WANTED = Wanted("one", ("embedding",), b"network", thumbnails=False)


class Site:
    def __init__(self):
        self.address = Address("127.0.0.1", free_port())
        self.workers, self.heard, self.listener, self.records = [], [], None, {}

    def start_matcher(self, wanted=WANTED, matcher_keys=None, ahead=0):
        self.cameras, self.listener = {}, Listener(None)
        self.board = Switchboard(
            self.listener, self.cameras, lambda: time.time() + ahead, wanted, None, Bookmarks(self.records)
        )
        self.listener.open_to(self.address, matcher_keys, self.board.refuse_key)

    def stop_matcher(self):
        self.listener.close()
        self.listener = None

    def add_worker(self, key=None, name="door"):
        self.workers.append(uplink.Uplink(Destination(self.address, key), name, WANTED, Counts(), lambda: None))
        return self.workers[-1]

    def run_until(self, done):
        def turn():
            for worker in self.workers:
                worker.serve()
            for camera, report in self.board.receive():
                if report:
                    self.heard.append(report.time)
                    self.board.done_with(camera, report)
            return done()

        wait_until(turn)

    def connect(self, key=None):
        worker = self.add_worker(key)
        self.run_until(lambda: worker.greeting)
        return worker


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr(uplink, "PING_SECONDS", 0.05)
    site = Site()
    yield site
    site.stop_matcher()


def test_a_burst_from_a_worker_that_started_first_arrives_whole_and_in_order(site):
    worker = site.add_worker()
    for number in range(5 * WINDOW):
        worker.report(number, None, None)
    site.start_matcher()
    site.run_until(lambda: len(site.heard) >= 5 * WINDOW)
    assert site.heard == list(range(5 * WINDOW))
    assert site.cameras["door"].lost_reports == 0


def test_the_buffer_keeps_the_newest_while_the_matcher_is_away_and_the_gap_is_counted(site, monkeypatch):
    monkeypatch.setattr(uplink, "MOST_KEPT_REPORTS", 10)
    site.start_matcher()
    worker = site.connect()
    site.stop_matcher()
    for number in range(25):
        worker.report(number, None, None)
    site.start_matcher()
    site.run_until(lambda: 24 in site.heard)
    assert site.heard == list(range(15, 25))
    assert site.cameras["door"].lost_reports == 15


def test_a_report_that_is_sent_again_is_used_once(site):
    site.start_matcher()
    worker = site.connect()
    worker.report(1, None, None)
    site.run_until(lambda: site.heard)
    site.board.greet_anew(WANTED)
    worker.report(2, None, None)
    site.run_until(lambda: 2 in site.heard)
    assert site.heard == [1, 2]


def test_a_restarted_matcher_goes_on_from_its_bookmark(site):
    site.start_matcher()
    worker = site.connect()
    site.stop_matcher()
    for number in (1, 2, 3):
        worker.report(number, None, None)
    (bookmarks := Bookmarks({})).move("door", Report(worker.run, 2, 2, None, None))
    site.records = bookmarks.take_changes()
    site.start_matcher()
    site.run_until(lambda: 3 in site.heard)
    assert (site.heard, site.cameras["door"].lost_reports) == ([3], 0)


def test_a_worker_learns_the_matchers_clock(site):
    site.start_matcher(ahead=3600)
    worker = site.connect()
    site.run_until(lambda: abs(time.monotonic() + worker.clock.offset - time.time() - 3600) < 1)
    site.run_until(lambda: abs(site.cameras["door"].clock_offset_seconds + 3600) < 1)


@pytest.mark.parametrize(("wanted", "ahead"), [(Wanted("two", ("embedding",), b"other", False), 0), (WANTED, -3600)])
def test_another_embedder_or_an_earlier_clock_starts_a_new_run(site, wanted, ahead):
    site.start_matcher()
    worker = site.connect()
    run = worker.run
    site.stop_matcher()
    worker.report(1, None, None)
    site.start_matcher(wanted, ahead=ahead)
    site.run_until(lambda: worker.run != run)
    worker.report(2, None, None)
    site.run_until(lambda: site.heard)
    assert (site.heard, worker.greeting.wanted) == ([2], wanted)


def test_an_embedder_that_the_worker_holds_is_not_sent(site):
    site.start_matcher(structs.replace(WANTED, embedder=b"would show if it were sent"))
    assert site.connect().greeting.wanted == WANTED


def test_a_second_worker_gets_a_name_only_when_the_first_is_silent(site, caplog):
    site.start_matcher()
    site.connect()
    second = site.add_worker()
    site.run_until(lambda: "the matcher refuses this worker: 'another worker has that name'" in caplog.text)
    assert second.greeting is None
    del site.workers[0]
    site.run_until(lambda: setattr(site.cameras["door"], "silent_seconds", CLAIM_SECONDS) or second.greeting)
    assert site.cameras["door"].restarts == 1


def test_only_allowed_keys_get_in_and_a_key_can_be_withdrawn(site, tmp_path):
    (ours,) = map(keys.of_worker, keys.make(tmp_path / "ours", ["host"]))
    (theirs,) = map(keys.of_worker, keys.make(tmp_path / "theirs", ["host"]))
    site.start_matcher(matcher_keys=keys.of_matcher(tmp_path / "ours"))
    site.add_worker(None, "keyless")
    site.add_worker(structs.replace(theirs, matcher=ours.matcher), "unknown")
    worker = site.connect(ours)
    site.run_until(lambda: site.board.refused_keys)
    assert list(site.cameras) == ["door"]

    site.workers, refusals = [worker], site.board.refused_keys
    site.listener.allow(frozenset())
    site.board.greet_anew(WANTED)
    worker.report(1, None, None)
    site.run_until(lambda: site.board.refused_keys > refusals + 1)
    assert site.heard == []
