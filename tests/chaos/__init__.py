"""Seeded faults on real processes. `python -m tests.chaos` makes the long runs."""
