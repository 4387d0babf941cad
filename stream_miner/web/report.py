"""The page's views of one update, as a file that needs no server."""

from pathlib import Path
from typing import Any

import numpy as np

from stream_miner.data.catalogue import Catalogue
from stream_miner.errors import InputError
from stream_miner.recommend.cart_index import score_of
from stream_miner.rules.snapshot import Snapshot
from stream_miner.web.changes import RuleHistory
from stream_miner.web.page import Page
from stream_miner.web.view import MOST_RULES, segments_of, view_of

_FEWEST_IN_A_SEGMENT = 100


def write_report(path: str | Path, snapshot: Snapshot, catalogue: Catalogue | None = None) -> None:
    """All baskets get as many rules as the live page shows, and the segments as many again between them."""
    path, catalogue = Path(path), catalogue or Catalogue()
    segments = segments_of(snapshot)
    share = max(_FEWEST_IN_A_SEGMENT, MOST_RULES // max(1, len(segments)))
    views = [_scored_view(snapshot, None, MOST_RULES), *(_scored_view(snapshot, s, share) for s in segments)]
    used = {item for view in views for item in view["items"]}
    # An item in no rule of its own still matters in a cart, if one of its categories is in a rule.
    ancestors = {item: above for item, above in catalogue.ancestors.items() if not used.isdisjoint(above)}
    data = {"segments": segments, "views": views, "ancestors": ancestors}
    try:
        path.write_bytes(Page(path.stem, live=False).html(data).encode(errors="replace"))
    except OSError as error:
        raise InputError(f"cannot write {path}: {str(error.strerror).lower()}") from None


def _scored_view(snapshot: Snapshot, segment: str | None, most: int) -> dict[str, Any]:
    """With the recommender's own scores, so that the cart only has to pick the highest."""
    view = view_of(snapshot, segment, RuleHistory.within(snapshot.segments[segment].rules), most)
    scores = score_of(np.array(view["counts"], np.int64), np.array(view["antecedent_counts"], np.int64))
    return view | {"scores": scores.tolist()}
