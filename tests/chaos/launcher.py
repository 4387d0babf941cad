"""`stream-miner` with a trap at each step, and on request without one of its safeguards."""

import os
import signal
import threading
import uuid

from stream_miner.cli.main import main
from stream_miner.daemon import cursor
from stream_miner.store import batches
from stream_miner.store.current import Current
from stream_miner.topics import publisher
from stream_miner.topics.rejected import RejectedWriter
from tests.chaos.traps import Traps


def lay_traps(traps):
    def surround(owner, name, before=None, after=None, when=lambda *_: True):
        method = getattr(owner, name)

        def with_traps(*arguments, **options):
            if before and when(*arguments):
                traps.reach(before)
            result = method(*arguments, **options)
            if after and when(*arguments):
                traps.reach(after)
            return result

        setattr(owner, name, with_traps)

    def is_summary(_, topic, records):
        return topic.endswith(".windows")

    def is_full_part(_, topic, records):
        return len(records) == publisher._RECORDS_A_FLUSH

    # So that these small updates take several parts, as large ones do.
    publisher._RECORDS_A_FLUSH = 30
    # On a busy machine, sixteen batches can span more time than one merge may.
    cursor._MERGE_AT_ONCE = 4
    surround(RejectedWriter, "write", "before the rejections", "after the rejections")
    surround(batches.StoredBatches, "append", "before the append", "after the append")
    surround(publisher.Publisher, "publish", "before the transaction", "after the commit")
    surround(publisher.Publisher, "_write", after="amid the records", when=is_full_part)
    surround(publisher.Publisher, "_write", "before the summary", "before the commit", when=is_summary)
    surround(Current, "switch", after="after the switch")
    surround(batches.StoredBatches, "trim", "before a trim", "after a trim")
    surround(batches.StoredBatches, "merge", "before a merge", "after a merge")


def remove_fencing():
    connect = publisher.producer
    publisher.producer = lambda settings, **options: connect(
        settings, **options | {"transactional_id": uuid.uuid4().hex}
    )


def remove_offset_check():
    check = "if stored ~= expected then"
    assert check in batches._APPEND
    batches._APPEND = batches._APPEND.replace(check, "if false then")


def end_with_the_harness():
    """Only the harness holds standard input open, so it closes however the harness ends."""
    os.read(0, 1)
    os.killpg(os.getpgrp(), signal.SIGKILL)


# Outside the guard below, since the ingest process imports this module afresh.
lay_traps(Traps(os.environ["CHAOS_TRAPS"]))
if safeguard := os.environ["CHAOS_WITHOUT"]:
    {"fencing": remove_fencing, "the offset check": remove_offset_check}[safeguard]()

if __name__ == "__main__":
    threading.Thread(target=end_with_the_harness, daemon=True).start()
    main()
