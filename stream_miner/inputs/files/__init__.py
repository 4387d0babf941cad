"""Files and standard input to baskets.

`reading` takes a file's bytes and kind from `sources` and `text`. `json_lines` uses the daemon's own codec.
`delimited` and `workbooks` make `sheets` of text, which become tables once `headers` has found their header.
"""

from stream_miner.inputs.files.reading import read_file, read_file_or_lines

__all__ = ["read_file", "read_file_or_lines"]
