"""Whatever holds baskets, to arrays. Imports nothing itself, so that each command loads only its own reader.

    events/     an event's bytes: the default shape, paths, Avro and the limits
    tables/     named columns, wherever they came from: their roles and the three layouts
    files/      a file's bytes to events or to a table
    frames      pandas, Polars, Arrow and Parquet as tables
    lists       Python lists
    catalogue   the file of names, categories and numbers

`conditions` and `dimensions` are settings that events and tables share. `lookalikes` warns of twin items.
"""
