"""Baskets from a pandas data frame or any Arrow table, with no Python object for each item."""

import re
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stream_miner.data.baskets import Baskets, Flags, item_name, starts_of
from stream_miner.errors import InputError
from stream_miner.inputs.arrays import Events
from stream_miner.inputs.cells import Cells, side_by_side
from stream_miner.inputs.grouping import run_starts
from stream_miner.inputs.tables.layouts import named_columns
from stream_miner.inputs.tables.reader import read_layout
from stream_miner.inputs.tables.table import Table
from stream_miner.settings import Settings
from stream_miner.settings.presets import for_export

_COLLECTIONS = (list, tuple, set, frozenset, np.ndarray)
_ROWS_AT_A_TIME = 10_000


def read_table(table: Any, settings: Settings) -> Events:
    try:
        kind, settings = _PandasTable if hasattr(table, "iloc") else ArrowTable, for_export(settings)
        return read_layout(kind(table, named_columns(settings)), settings)
    except InputError as error:
        raise InputError(_with_keywords(str(error))) from None


def parquet_as_json(data: bytes) -> Iterator[bytes]:
    """Each row as an event, since a preset's paths have choices and envelopes, which columns do not."""
    encode = msgspec.json.Encoder(enc_hook=str).encode
    for rows in read_parquet(data).to_batches(_ROWS_AT_A_TIME):
        yield from map(encode, rows.to_pylist())


def read_parquet(data: bytes) -> Any:
    import pyarrow.parquet

    try:
        table = pyarrow.parquet.ParquetFile(pa.py_buffer(data)).read()
        table.validate(full=True)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"not a whole Parquet file ({' '.join(str(error).split())})") from None
    return table


def _with_keywords(message: str) -> str:
    """The message with Python's keywords, such as `id_field`, in place of the command's flags."""
    message = re.sub(r"--layout (\w+)", r"layout='\1'", message)
    return re.sub(r"--([a-z]+)-(field|format|if)", r"\1_\2", message)


class _ArrowColumns(Table):
    """Columns that Arrow can hold."""

    @abstractmethod
    def array(self, index: int) -> Any: ...

    def place(self, row: int) -> str:
        return f"row {row}"

    def column(self, index: int) -> Cells:
        if not _is_list((cells := self.array(index)).type):
            return _encode(cells)
        entries = _encode_items(pc.list_flatten(cells))
        return replace(entries, starts=_list_starts(cells), has_list=_not_null(cells))

    def row_baskets(self, indices: Sequence[int]) -> Baskets:
        return side_by_side([self.column(index).as_baskets() for index in indices])

    def true_rows(self, index: int) -> NDArray[Any] | None:
        is_boolean = pa.types.is_boolean((marks := self.array(index)).type)
        return _to_numpy(pc.indices_nonzero(marks)).astype(np.int64) if is_boolean else None


class ArrowTable(_ArrowColumns):
    def __init__(self, table: Any, named: Sequence[str]) -> None:
        if not isinstance(table, pa.Table):
            stream = pa.chunked_array(table)
            is_rows = pa.types.is_struct(stream.type)
            table = (
                pa.Table.from_struct_array(stream) if is_rows else pa.Table.from_arrays([stream], ["items"])
            )
        nested = [index for index, kind in enumerate(table.schema.types) if pa.types.is_nested(kind)]
        if paths := {name.removesuffix("?") for name in named} - set(table.column_names):
            for index in nested:
                for path, leaf in _leaves(table.column_names[index], table.column(index), paths):
                    table = table.append_column(path, leaf)
        self._table = table
        self.names = [name.strip() for name in table.column_names]

    def __len__(self) -> int:
        return len(self._table)

    def array(self, index: int) -> Any:
        return self._table.column(index)

    def holds_lists(self, index: int) -> bool:
        return _is_list(self.array(index).type)


class _PandasTable(_ArrowColumns):
    """Converts only the columns that are read, since Arrow refuses some that pandas allows."""

    def __init__(self, frame: Any, named: Sequence[str]) -> None:
        if frame.ndim == 1:
            frame = frame.to_frame("items")
        # After a groupby or a crosstab, the ids are in the index.
        levels = [name for name in frame.index.names if name and name in named and name not in frame.columns]
        self._frame = frame.reset_index(levels) if levels else frame
        self._dtypes = list(self._frame.dtypes)
        self.names = [str(name).strip() for name in self._frame.columns]

    def __len__(self) -> int:
        return len(self._frame)

    def array(self, index: int) -> Any:
        series = self._frame.iloc[:, index]
        if hasattr(series, "sparse"):
            series = series.sparse.to_dense()
        try:
            return pa.array(series, from_pandas=True)
        except pa.ArrowException, OverflowError, TypeError:
            # Text and numbers are mixed.
            as_text = _item_names if self.holds_lists(index) else item_name
            return pa.array(series.map(as_text, na_action="ignore"), from_pandas=True)

    def holds_lists(self, index: int) -> bool:
        if self._dtypes[index] != np.dtype(object):
            return _is_list(getattr(self._dtypes[index], "pyarrow_dtype", pa.null()))
        return any(isinstance(cell, _COLLECTIONS) for cell in self._frame.iloc[:, index].dropna().iloc[:1])

    def true_rows(self, index: int) -> NDArray[Any] | None:
        if self._dtypes[index].kind == "b" and getattr(self._dtypes[index], "fill_value", True) == 0:
            sparse = self._frame.iloc[:, index].array
            return np.asarray(sparse.sp_index.to_int_index().indices[sparse.sp_values])
        return super().true_rows(index)


def _leaves(path: str, array: Any, wanted: set[str]) -> Iterator[tuple[str, Any]]:
    """The wanted fields within a nested column, such as `customer.id` and `lines[].sku`."""
    if path in wanted:
        yield path, array
    elif not any(name.startswith(path) for name in wanted):
        return
    elif pa.types.is_struct(array.type):
        for field, child in zip(array.type, array.flatten(), strict=True):
            yield from _leaves(f"{path}.{field.name}", child, wanted)
    elif _is_list(array.type):
        starts = _list_starts(array)
        for name, leaf in _leaves(f"{path}[]", pc.list_flatten(array), wanted):
            yield name, pa.LargeListArray.from_arrays(starts, _whole(leaf), mask=_whole(array.is_null()))


def _not_null(array: Any) -> Flags:
    return _to_numpy(pc.is_valid(array).cast(pa.uint8())).view(np.bool_)


def _list_starts(lists: Any) -> NDArray[Any]:
    lengths = np.zeros(len(lists), np.int64)
    lengths[_not_null(lists)] = _to_numpy(pc.list_value_length(lists).drop_null())
    return starts_of(lengths)


def _item_names(cell: object) -> list[str]:
    if not isinstance(cell, _COLLECTIONS):
        raise InputError(f"{cell!r} is in a column of lists; make it a list too")
    return [item_name(item) for item in cell]


def _is_list(kind: Any) -> bool:
    return pa.types.is_nested(kind) and hasattr(kind, "value_field")


def _whole(array: Any) -> Any:
    if not isinstance(array, pa.ChunkedArray):
        return array
    return array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()


def _to_numpy(numbers: Any) -> NDArray[Any]:
    """Arrow's own `to_numpy` loads pandas."""
    return np.from_dlpack(_whole(numbers))


def _encode_items(items: Any) -> Cells:
    if pa.types.is_integer(items.type) and len(items) and not items.null_count:
        numbers = _to_numpy(items)
        # Small numbers are their own codes. An item that no basket holds does no harm.
        if numbers.min() >= 0 and (highest := int(numbers.max())) < len(numbers) // 16:
            return Cells(numbers, np.arange(highest + 1))
    return _encode(items)


def _encode(cells: Any) -> Cells:
    if not len(cells):
        return Cells(np.zeros(0, np.int32), [])
    if pa.types.is_nested(cells.type):
        raise InputError(f"cannot read {cells.type} as an item, an id or a time; name a plainer column")
    if pa.types.is_dictionary(cells.type):
        # Arrow cannot unpack a dictionary of string views, as Polars makes, in one step.
        kind = pa.large_string() if pa.types.is_string_view(cells.type.value_type) else cells.type.value_type
        cells = cells.cast(pa.dictionary(cells.type.index_type, kind)).cast(kind)
    numbers = _to_numpy(cells) if pa.types.is_integer(cells.type) and not cells.null_count else None
    if numbers is not None and (numbers[1:] >= numbers[:-1]).all():
        # Ids mostly come in order, and hashing so many distinct ones would take most of the time.
        starts = run_starts(numbers)
        lengths = np.diff(starts, append=len(numbers))
        return Cells(np.arange(len(starts), dtype=np.int32).repeat(lengths), numbers[starts])
    encoded = _whole(pc.dictionary_encode(cells, null_encoding="encode"))
    codes, values = _to_numpy(encoded.indices), encoded.dictionary
    if pa.types.is_integer(values.type) and not values.null_count:
        return Cells(codes, _to_numpy(values))
    if pa.types.is_float32(values.type):
        # Go through text, or else 1.1 would become 1.100000023841858.
        values = values.cast(pa.string()).cast(pa.float64())
    if pa.types.is_temporal(values.type) or pa.types.is_decimal(values.type):
        values = values.cast(pa.string())
    return Cells(codes, values.to_pylist())
