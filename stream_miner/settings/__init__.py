"""Every setting, with its default and its checks. One name serves as flag, variable, key and keyword."""

from stream_miner.settings.loading import DAEMON_DEFAULTS, STREAM_DEFAULTS, load
from stream_miner.settings.mining import Settings
from stream_miner.settings.values import Bound, Span, least_fraction

__all__ = ["DAEMON_DEFAULTS", "STREAM_DEFAULTS", "Bound", "Settings", "Span", "least_fraction", "load"]
