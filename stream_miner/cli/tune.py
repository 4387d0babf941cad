"""Which thresholds predict a file's later baskets: `tune`."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING

import click
import msgspec

from stream_miner.cli.findings import check_segment, segment_option
from stream_miner.cli.help import SectionedCommand
from stream_miner.cli.options import FILES, MINING, file_argument, output_option, with_settings
from stream_miner.cli.printing import Columns, print_rows
from stream_miner.errors import InputError
from stream_miner.settings import STREAM_DEFAULTS, Settings
from stream_miner.times import NO_TIME

if TYPE_CHECKING:
    from stream_miner.recommend.tuning import Trial

log = logging.getLogger(__name__)

# Chance gives a lead of this many standard errors about once in forty times.
_CLEAR_LEAD = 2


class _TrialRow(msgspec.Struct):
    min_support: float
    min_count: int
    min_pair_count: int
    min_count_raised: bool
    min_confidence: float
    rules: int
    hit_rate: float
    popularity_hit_rate: float
    carts: int
    current: bool
    pick: bool


def _notes(row: _TrialRow) -> str:
    notes = {"pick": row.pick, "current": row.current, "count raised": row.min_count_raised}
    return ", ".join(note for note, applies in notes.items() if applies)


_TRIAL_COLUMNS: Columns = {
    "confidence": lambda row: f"{row.min_confidence:g}",
    "support": lambda row: _decimal(row.min_support),
    "count": lambda row: f"{row.min_count:,}",
    "pair count": lambda row: f"{row.min_pair_count:,}",
    "rules": lambda row: f"{row.rules:,}",
    "hit rate at 5": lambda row: f"{row.hit_rate:.1%}",
    "popularity": lambda row: f"{row.popularity_hit_rate:.1%}",
    "": _notes,
}


@click.command(cls=SectionedCommand)
@file_argument
@click.option("--seed", type=int, default=0, show_default=True, help="Decides which items are hidden.")
@segment_option
@output_option
@with_settings(*(name for name in MINING if name != "trend"), *FILES, defaults=STREAM_DEFAULTS)
def tune(settings: Settings, file: Path, seed: int, segment: str | None, output: str) -> None:
    """Find the thresholds that best predict a file's later baskets. Needs no servers."""
    from stream_miner.inputs.catalogue_file import read_catalogue
    from stream_miner.inputs.files import read_file
    from stream_miner.recommend.tuning import Backtest, lead_in_errors, pick

    if settings.substitutes:
        raise InputError("tune predicts what is bought together, which substitutes are not: leave that out")
    events = read_file(file, settings).in_time_order()
    segments = events.details.segments
    check_segment(segment, () if segments is None else segments.names)
    if segments is not None and segment is None:
        log.info("tuning on all baskets together; --segment NAME tunes on one segment's")
    backtest = Backtest(events.as_batch(), settings, read_catalogue(settings), seed, segment)
    order = "in the file's order, as it has no times" if (events.times_us == NO_TIME).all() else "by time"
    carts, popular_hits = len(backtest.cases), backtest.popular_hits
    log.info(
        f"mining the first {backtest.baskets:,} baskets ({order}); hiding an item of {carts:,} later ones"
    )
    trials = list(backtest.trials())
    picked = pick(trials)
    rows = [
        _TrialRow(
            min_support=trial.min_support,
            min_count=trial.min_count,
            min_pair_count=trial.min_pair_count,
            min_count_raised=trial.raised,
            min_confidence=trial.min_confidence,
            rules=trial.rules,
            hit_rate=float(trial.hits.mean()),
            popularity_hit_rate=float(popular_hits.mean()),
            carts=carts,
            current=trial.current,
            pick=trial is picked,
        )
        for trial in trials
    ]
    print_rows(rows, _TrialRow, _TRIAL_COLUMNS, output, limit=0)
    if picked is None:
        advice = "No threshold gives any rules."
    else:
        advice = _advice(picked, float(popular_hits.mean()), lead_in_errors(picked.hits, popular_hits))
    click.echo(advice, err=output != "table")


def _advice(picked: Trial, popularity: float, lead: float) -> str:
    from stream_miner.rules.records import spell_counts

    # A support alone would drop the least count, and a small segment would make rules of a single basket.
    least_count = min(picked.min_pair_count, Settings().min_count)
    support, confidence = _decimal(picked.min_support), picked.min_confidence
    flags = f"--min-support {support} --min-count {least_count} --min-confidence {confidence:g}"
    choice = "Keep the current thresholds" if picked.current else f"Pick {flags}"
    lines = [
        f"{choice}: {picked.rules:,} rules find {picked.hits.mean():.1%} of the hidden items, "
        f"and popularity finds {popularity:.1%}."
    ]
    if lead < _CLEAR_LEAD:
        lines.append(f"In {len(picked.hits):,} carts, that shows no clear gain over popularity.")
    if picked.raised:
        counts = spell_counts(picked.min_count, picked.min_pair_count)
        lines.append(f"To fit the budget, rules need {counts}; a higher --max-rules may do better.")
    return "\n".join(lines)


def _decimal(support: float) -> str:
    return f"{support:.6f}".rstrip("0").rstrip(".")
