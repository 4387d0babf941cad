"""One module a suite, each with a `measure(run)` that gives a table."""
