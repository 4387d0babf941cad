"""Redis. No other package knows its keys."""
