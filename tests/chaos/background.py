"""A thread whose failure fails the run."""

from abc import ABC, abstractmethod
from concurrent.futures import Future
from threading import Event, Thread


class Background(ABC):
    def __init__(self):
        self.closing, self._outcome = Event(), Future()
        Thread(target=self._run, daemon=True).start()

    @abstractmethod
    def work(self):
        """Runs until `closing` is set."""

    def _run(self):
        try:
            self._outcome.set_result(self.work())
        except Exception as error:
            self._outcome.set_exception(error)

    def check_alive(self):
        if self._outcome.done():
            self._outcome.result()

    def close(self):
        self.closing.set()
        self._outcome.result(90)
