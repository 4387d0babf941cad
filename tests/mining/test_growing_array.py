import numpy as np

from stream_miner.counting.growing_array import GrowingArray


def test_an_array_grows_in_place_and_so_is_never_held_twice():
    column = GrowingArray(np.int64)
    column.extend(10, 7)
    before = id(column.values.base)
    column.extend(100_000, 8)
    assert id(column.values.base) == before
    assert column.values.tolist() == [7] * 10 + [8] * 100_000


def test_a_view_keeps_its_values_when_the_array_grows():
    column = GrowingArray(np.int64)
    column.extend(10, 7)
    view = column.values
    column.extend(100_000, 8)
    assert view.tolist() == column.values[:10].tolist() == [7] * 10
