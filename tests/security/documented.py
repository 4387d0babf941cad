"""The rights that docs/security.md says are enough."""

import re
from pathlib import Path

_PAGE = (Path(__file__).parents[2] / "docs" / "security.md").read_text("utf-8")


def documented_kafka_grants(shop):
    names = {"<name>": shop.name, "<input_topic>": shop.input, "<output_topic>": shop.output}
    for kind, listed, operations in re.findall(
        r"\| (topic|group|transactional id) \| (.+) \| (.+) \|", _PAGE
    ):
        spelled = operations.replace(",", "").replace("Configs", "_configs").upper()
        for name in re.findall(r"`(.+?)`", re.sub("<.+?>", lambda found: names[found[0]], listed)):
            yield kind.upper().replace(" ", "_"), name, spelled


def add_documented_redis_user(server, name, password, *more):
    words = re.search(r"ACL SETUSER .+", _PAGE)[0].replace("stream-miner:", f"{name}:").split()
    server.execute_command(*(word.replace("PASSWORD", password) for word in words), *more)
