import traceback

import pytest

from stream_miner.errors import InputError
from tests.security.certificates import MARK


def refused(call, *arguments, kind=InputError, **options):
    """The error's one line. Neither it nor the traceback that a Python user would see holds a secret."""
    with pytest.raises(kind) as caught:
        call(*arguments, **options)
    assert MARK not in "".join(traceback.format_exception(caught.value))
    (line,) = str(caught.value).splitlines()
    return line
