"""Reads baskets from events, files and Python objects. Each command imports only the reader that it needs.

`assembly` says what the field settings mean. `events/` and `tables/` only find each field's values, as
columns of `cells`, and hand them to it. `files/` makes events or a table of a file.
"""
