"""Tables to baskets. Knows nothing of files: it sees a table only through `columns`.

`layouts` leads. `fields` gives each column its role, `purchases` says which rows count, `groups` which form
an event, and `rows` what else they say of it. `cells`, `dates` and `numbers` read the text of a cell.
"""
