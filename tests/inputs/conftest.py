import pytest

from stream_miner.inputs.files import read_file
from stream_miner.settings import load


@pytest.fixture
def baskets_of(tmp_path):
    """Saves text as a file, and gives the sorted items of each basket that is no cancellation."""

    def baskets_of(text, name="baskets.csv", **settings):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        events = read_file(tmp_path / name, load(settings))
        cancelled = events.details.cancelled
        found = enumerate(events.baskets.to_lists())
        return [sorted(set(items)) for row, items in found if cancelled is None or not cancelled[row]]

    return baskets_of
