import logging

import pytest

from tests.security.certificates import MARK, make_certificates


@pytest.fixture(scope="session")
def pem(tmp_path_factory):
    return make_certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(autouse=True)
def no_secret_is_logged(caplog):
    """At the most talkative level, and in the libraries' logs too."""
    for logger in (None, "kafka", "redis"):
        caplog.set_level(logging.DEBUG, logger)
    yield
    assert not [record for record in caplog.get_records("call") if MARK in record.getMessage()]
