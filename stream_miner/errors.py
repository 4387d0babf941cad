"""Errors, named for what the caller does about them."""


class StreamMinerError(Exception):
    """Stop. The message is one line that names the cause."""


class InputError(StreamMinerError, ValueError):
    """Stop: the user must change a setting or the input."""


class UnavailableError(StreamMinerError):
    """Wait and retry: Kafka or Redis did not answer as it should."""
