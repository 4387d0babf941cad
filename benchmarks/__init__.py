"""The product and its peers side by side. Run as `python -m benchmarks`."""
