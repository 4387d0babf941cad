import ssl
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import certifi
import pytest

from stream_miner.local import cache, conda, maven, programs, truststore


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "cache_root", lambda: tmp_path)


def test_an_interrupted_install_starts_again_from_an_empty_folder(empty_cache):
    def interrupted(folder):
        (folder / "half").touch()
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cache.cached_folder("tool", interrupted)
    folder = cache.cached_folder("tool", lambda folder: (folder / "whole").touch())
    assert [file.name for file in folder.glob("[!.]*")] == ["whole"]


def test_many_at_once_install_once(empty_cache):
    filled = []
    with ThreadPoolExecutor(8) as pool:
        folders = set(pool.map(lambda _: cache.cached_folder("tool", filled.append), range(8)))
    assert filled == list(folders)


@pytest.mark.parametrize(
    ("find", "name", "script", "suits"),
    [
        (programs.java, "java", """echo 'openjdk version "21.0.7" 2025-04-15' >&2""", False),
        (programs.java, "java", """echo 'openjdk version "25" 2025-09-16' >&2""", True),
        (programs.java, "java", """echo 'java version "1.8.0_402"' >&2""", False),
        (programs.java, "java", "echo 'Unable to locate a Java Runtime.' >&2; exit 1", False),
        (programs.redis_server, "redis-server", "echo 'Redis server v=7.0.15 sha=00000000:0'", True),
        (programs.redis_server, "redis-server", "echo 'Redis server v=6.2.6 sha=00000000:0'", False),
    ],
)
def test_a_program_on_path_serves_only_if_new_enough(tmp_path, monkeypatch, find, name, script, suits):
    (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(conda, "install", lambda *_: tmp_path / "installed")
    assert find() == (tmp_path if suits else tmp_path / "installed") / name


def test_an_old_maven_on_path_gives_way_to_apaches_own(tmp_path, monkeypatch):
    (tmp_path / "mvn").write_text("#!/bin/sh\necho 'Apache Maven 3.9.16'\n")
    (tmp_path / "mvn").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    monkeypatch.setenv("JAVA_HOME", programs.java_home())
    assert b"Apache Maven 3.10." in subprocess.check_output([maven.program(), "--version"])


def test_java_reads_every_authority_that_the_machine_trusts(tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", certifi.where())
    assert truststore.java_trust_options(tmp_path)
    keytool = Path(programs.java_home(), "bin", "keytool")
    command = [keytool, "-list", "-rfc", "-keystore", "trusted.jks", "-storepass", "changeit"]
    listing = subprocess.check_output(command, cwd=tmp_path)
    assert listing.count(b"BEGIN CERTIFICATE") == len(ssl.create_default_context().get_ca_certs())
