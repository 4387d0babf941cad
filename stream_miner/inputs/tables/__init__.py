"""Tables to baskets. Knows nothing of files: it sees a CSV file or a data frame only as a `table`.

`reader` leads, and hands the columns to `assembly`. `layouts` says which columns hold the items and how,
`onehot` and `separators` read those that are not one item a cell, and `dates` reads the times.
"""
