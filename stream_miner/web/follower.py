"""Keeps the newest whole update at hand. It is prepared on a thread, and put in place in one step."""

import logging
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from threading import Event

from stream_miner.data.catalogue import Catalogue
from stream_miner.errors import StreamMinerError
from stream_miner.recommend.recommender import Recommender
from stream_miner.rules.snapshot import Snapshot
from stream_miner.settings import Settings
from stream_miner.store.store import Store
from stream_miner.web.changes import RuleHistory

log = logging.getLogger(__name__)

_POLL_S, _RETRY_S, _PATIENCE_S = 0.1, 1.0, 5.0
# Requests share the interpreter with this thread, so it rests several times as long as it worked.
_REST_PER_WORK = 9


@dataclass(frozen=True, eq=False)
class Served:
    snapshot: Snapshot
    recommender: Recommender
    changes: Mapping[str | None, RuleHistory]
    # The page's data for each segment that someone has looked at, compressed.
    views: dict[str | None, bytes] = field(default_factory=dict)

    @classmethod
    def of(cls, snapshot: Snapshot, catalogue: Catalogue | None, last: Served | None) -> Served:
        recommender, changes = Recommender(snapshot, catalogue), {}
        for segment, now in snapshot.segments.items():
            # The first cart builds the index, and no shopper should wait for that.
            recommender.recommend((), 1, segment=segment)
            before = last.snapshot.segments.get(segment) if last else None
            if last is None or before is None:
                changes[segment] = RuleHistory.within(now.rules)
            elif before.summary == now.summary:
                changes[segment] = last.changes[segment]
            else:
                changes[segment] = last.changes[segment].after(before, now)
        return cls(snapshot, recommender, changes)


class Follower:
    def __init__(self, settings: Settings, catalogue: Catalogue | None) -> None:
        self._settings, self._catalogue = settings, catalogue
        self.served: Served | None = None
        self.has_looked = False
        self._trouble: str | None = None
        self._asked_at: float | None = None

    def trouble(self) -> str | None:
        """Why there may be a newer update than the one served."""
        asked_at = self._asked_at
        is_silent = asked_at is not None and time.monotonic() > asked_at + _PATIENCE_S
        return self._trouble or ("Redis does not answer" if is_silent else None)

    def is_loading(self) -> bool:
        return not self.has_looked and not self.trouble()

    def run(self, stop: Event) -> None:
        while not stop.is_set():
            try:
                with Store(self._settings) as store:
                    while not stop.wait(_POLL_S + _REST_PER_WORK * self._look(store)):
                        pass
            except StreamMinerError as error:
                self._note(str(error).rstrip("."))
            except Exception as error:
                log.exception("could not load the newest update")
                self._note(f"the newest update could not be loaded ({type(error).__name__})")
            stop.wait(_RETRY_S)

    def _look(self, store: Store) -> float:
        """Gives the processor time that it took."""
        began_s, self._asked_at = time.thread_time(), time.monotonic()
        summary, last = store.current.summary(), self.served
        self._asked_at = None
        # Not by version alone: with new output topics, versions start again.
        if summary and not (last and last.snapshot.summary == summary):
            snapshot = store.current.snapshot()
            self.served = Served.of(snapshot, self._catalogue, last) if snapshot else last
        self._note("Redis has lost the rules" if last and not summary else None)
        return time.thread_time() - began_s

    def _note(self, trouble: str | None) -> None:
        if trouble and not self._trouble and self.served:
            log.warning("%s; still serving version %d", trouble, self.served.snapshot.summary.version)
        self._trouble, self.has_looked = trouble, True
