"""Every metric's name and meaning. Each series also has the label `miner`, which is the `name` setting."""

from typing import Literal, NamedTuple

PREFIX = "stream_miner_"
BUCKETS_S = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, float("inf"))


class Metric(NamedTuple):
    name: str
    kind: Literal["counter", "gauge", "histogram"]
    meaning: str
    label: str | None = None
    # Empty where the values are not known in advance.
    label_values: tuple[str, ...] = ("",)


# What this worker's loops have done since it started. Sum them over the workers.
ACCEPTED = Metric("accepted_events_total", "counter", "Events stored in Redis.")
REJECTED = Metric("rejected_events_total", "counter", "Events sent to the rejected topic.")
FILTERED = Metric("filtered_events_total", "counter", "Events that the filter dropped, and tombstones.")
LATE = Metric("late_events_total", "counter", "Events that came after the window had passed their time.")
LOST = Metric("lost_offsets_total", "counter", "Offsets that ingest wanted and retention had deleted.")
NEW_INPUTS = Metric("new_input_topics_total", "counter", "Times the miner found the input topic made again.")
UPDATES = Metric("updates_total", "counter", "Updates published.")
RAISED_UPDATES = Metric("raised_updates_total", "counter", "Updates with a count raised, in any segment.")
CHANGES = Metric("rule_changes_total", "counter", "Rules written.", "change", ("added", "updated", "removed"))
RESTARTS = Metric("restarts_total", "counter", "Times a loop started over.", "loop", ("ingest", "miner"))
STAGES = Metric(
    "stage_seconds",
    "histogram",
    "Time to decode and store a batch, and to mine, publish and save an update.",
    "stage",
    ("decode", "store", "mine", "publish", "save"),
)
OF_LOOPS = (
    *(ACCEPTED, REJECTED, FILTERED, LATE, LOST, NEW_INPUTS),
    *(UPDATES, RAISED_UPDATES, CHANGES, RESTARTS, STAGES),
)

# How this worker is.
ALIVE = Metric("alive", "gauge", "1 while /healthz passes.")
READY = Metric("ready", "gauge", "1 while /readyz passes.")
MINING = Metric("mining", "gauge", "1 on the worker that is the miner.")
SERVER_UP = Metric("server_up", "gauge", "1 while the server answers.", "server", ("kafka", "redis"))
OF_WORKER = (ALIVE, READY, MINING, SERVER_UP)

# The whole service, as every worker sees it in Kafka and Redis. They are absent while unknown.
LAG = Metric(
    "lag_offsets",
    "gauge",
    "Input offsets that ingest has yet to store, and stored ones that the miner has yet to read.",
    "loop",
    ("ingest", "miner"),
)
OPEN_TRANSACTION = Metric(
    "open_transaction_seconds",
    "gauge",
    "For how long one open transaction has blocked an input partition.",
    "partition",
    (),
)
STALE = Metric("window_stale", "gauge", "1 while the last window is far behind the orders.")
UPDATE_AGE = Metric("update_age_seconds", "gauge", "Time since the last update was published.")
VERSION = Metric("update_version", "gauge", "The last update's version.")
WINDOW_END = Metric("window_end_timestamp_seconds", "gauge", "Where the last window ends, in event time.")
BASKETS = Metric("window_baskets", "gauge", "Baskets in the last window.")
COMPLETE = Metric("window_complete", "gauge", "0 if lost input may belong to the last window.")
RULES = Metric("rules", "gauge", "Rules that hold over all baskets.")
MIN_COUNT = Metric("threshold_baskets", "gauge", "The count that those rules had to reach.")
RAISED = Metric("threshold_raised", "gauge", "1 if that count was raised to fit the budget.")
OF_SERVICE = (
    *(LAG, OPEN_TRANSACTION, STALE, UPDATE_AGE, VERSION, WINDOW_END),
    *(BASKETS, COMPLETE, RULES, MIN_COUNT, RAISED),
)

ALL = (*OF_LOOPS, *OF_WORKER, *OF_SERVICE)
