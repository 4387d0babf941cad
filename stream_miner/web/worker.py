"""What the server needs to know of the worker that it speaks for."""

from collections.abc import Mapping
from typing import Protocol


class Worker(Protocol):
    """Every method is quick and never blocks."""

    def not_alive(self) -> str | None:
        """Why the worker should be restarted, or None."""

    def not_ready(self) -> str | None:
        """Why the worker cannot do its job now, or None."""

    def stale(self) -> str | None:
        """Why the last update is far behind the orders, or None."""

    def metrics(self) -> bytes:
        """In Prometheus's text format."""

    def flow(self) -> Mapping[str, float | None]:
        """`baskets_per_second`, `lag` and `update_age_seconds`, each None where it is unknown."""
