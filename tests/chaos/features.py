"""The settings that shape and choose rules, switched on together, and the audit of an update under them."""

from collections import defaultdict

from tests import audit, kinds_oracle, oracle

STORES = ("north", "south")
_ANCESTORS = {f"i{number}": (f"shelf={number % 3}",) for number in range(0, 24, 2)}
_CHOICES = {"max_length": 3, "min_lift": 0.9, "prune_redundant": True}
_EXCLUDED = "i3"


def switch_on(shop):
    catalogue = shop.folder / "catalogue.csv"
    rows = (f"{item},Item {item},{shelf.removeprefix('shelf=')}\n" for item, (shelf,) in _ANCESTORS.items())
    catalogue.write_text("sku,name,shelf\n" + "".join(rows))
    shop.settings |= _CHOICES | {"catalogue": catalogue, "level": "shelf", "exclude": _EXCLUDED}
    shop.settings |= {"segment_field": "store", "trend": shop.settings["slide"], "http": "127.0.0.1:0"}


def are_on(shop):
    return "segment_field" in shop.settings


def check_update(events, summary, rules, thresholds, last):
    """Each event's items hold its segment too, as `audit.accepted_events` gives it."""
    segments = defaultdict(list)
    for items in audit.window_of(events, summary, last):
        (store,) = (each for each in items if isinstance(each, audit.Segment))
        basket = kinds_oracle.shaped(items - {store}, {"exclude": [_EXCLUDED]}, _ANCESTORS)
        for segment in (None, store.name):
            segments[segment].append(basket)
    assert summary["baskets"] == len(segments[None]), summary
    expected = {}
    for segment, baskets in segments.items():
        min_count = oracle.least_count(len(baskets), **thresholds)
        found = kinds_oracle.constrained(baskets, min_count, _CHOICES, _ANCESTORS, {})
        chosen = kinds_oracle.chosen(found, baskets, _CHOICES)
        expected |= {(segment, *sides): integers for sides, integers in chosen.items()}
    assert audit.integers_by_segment(rules.values()) == expected, summary
    return summary["baskets"]
