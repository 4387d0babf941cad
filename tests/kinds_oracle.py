"""Brute-force answers for the settings that shape and choose rules. Shares no code with the product."""

import operator
import re
from collections import Counter
from fractions import Fraction
from functools import cache
from itertools import combinations
from math import comb, inf

from tests import oracle

_SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def measures(baskets, count, left, right):
    """From the textbook definitions, in terms of supports."""
    both, a, c = Fraction(count, baskets), Fraction(left, baskets), Fraction(right, baskets)
    confidence, spread = both / a, max(both * (1 - a), a * (c - both))
    return {
        "count": count,
        "support": both,
        "confidence": confidence,
        "lift": confidence / c,
        "interest": confidence - c,
        "leverage": both - a * c,
        "conviction": (1 - c) / (1 - confidence) if confidence < 1 else inf,
        "zhangs_metric": (both - a * c) / spread if spread else 0,
        "jaccard": both / (a + c - both),
        "certainty": (confidence - c) / (1 - c) if c < 1 else 0,
        "kulczynski": (confidence + both / c) / 2,
    }


@cache
def chance(baskets, count, left, right, fewer=False):
    """The tail of the hypergeometric distribution, as a fraction."""
    counts = range(count + 1) if fewer else range(count, left + 1)
    return Fraction(
        sum(comb(right, k) * comb(baskets - right, left - k) for k in counts), comb(baskets, left)
    )


def _holds(bound, value_of):
    name, sign, limit = re.fullmatch(r"(\w+)([<>]=?)(.*)", bound).groups()
    value = value_of(name)
    return value is not None and _SIGNS[sign](value, Fraction(limit))


def _matches(item, patterns):
    return any(item.startswith(each[:-1]) if each.endswith("*") else item == each for each in patterns)


def shaped(basket, settings, ancestors):
    kept = [item for item in basket if not _matches(item, settings.get("exclude", ()))]
    items = {*kept, *(above for item in kept for above in ancestors.get(item, ()))}
    return {item for item in items if not _matches(item, settings.get("exclude", ()))}


def segments_left_out(baskets_by_segment, settings):
    """Past `max_segments`, all but the largest, and those too small for any rule."""
    sizes = {name: len(baskets) for name, baskets in baskets_by_segment.items() if name is not None}
    most = settings.get("max_segments", 10_000)
    if len(sizes) <= most:
        return set()
    largest = sorted(sizes, key=lambda name: (-sizes[name], name))[:most]
    return sizes.keys() - {name for name in largest if sizes[name] >= settings["min_count"]}


def _side_fits(items, side, settings, prices):
    known = all(item in prices for item in items)
    return (
        all(_matches(item, settings.get(f"{side}_allows", "*")) for item in items)
        and any(_matches(item, settings.get(f"{side}_requires", "*")) for item in items)
        and all(
            _holds(bound, lambda _: sum(map(prices.get, items)) if known else None)
            for bound in settings.get(f"{side}_sum", ())
        )
    )


def substitutes(baskets, min_count, risk):
    size, counts = len(baskets), Counter(item for basket in baskets for item in basket)
    found = {}
    for one, other in combinations([item for item in counts if counts[item] >= min_count], 2):
        both = sum(one in basket and other in basket for basket in baskets)
        expected = Fraction(counts[one] * counts[other], size)
        unlikely = chance(size, both, counts[one], counts[other], fewer=True) * comb(len(counts), 2) <= risk
        if expected >= min_count and both <= expected / 2 and unlikely:
            found[(one,), (other,)] = size, both, counts[one], counts[other]
            found[(other,), (one,)] = size, both, counts[other], counts[one]
    return found


def constrained(baskets, min_count, settings, ancestors, prices):
    """The rules that count against `max_rules`."""
    if settings.get("substitutes"):
        rules = substitutes(baskets, min_count, settings.get("significance", 0.05))
    else:
        limits = settings.get("max_length"), settings.get("max_consequent")
        rules = oracle.rules(baskets, min_count, settings.get("min_confidence", 0.1), *limits)
    least = [
        f"{name}>={settings[f'min_{name}']}" for name in ("lift", "interest") if f"min_{name}" in settings
    ]
    return {
        (left, right): integers
        for (left, right), integers in rules.items()
        if not any(above in left + right for item in left + right for above in ancestors.get(item, ()))
        and _side_fits(left, "antecedent", settings, prices)
        and _side_fits(right, "consequent", settings, prices)
        and all(_holds(bound, measures(*integers).get) for bound in [*least, *settings.get("where", ())])
    }


def chosen(rules, baskets, settings):
    if "significance" in settings and not settings.get("substitutes"):
        items = len({item for basket in baskets for item in basket})
        rules = {
            key: integers
            for key, integers in rules.items()
            if chance(*integers) * _tests(len(key[0] + key[1]), items, settings) <= settings["significance"]
        }
    if settings.get("prune_redundant"):
        confidence = {key: Fraction(count, left) for key, (_, count, left, _) in rules.items()}
        rules = {
            (left, right): integers
            for (left, right), integers in rules.items()
            if not any(
                confidence.get((simpler, right), -1) >= confidence[left, right]
                for size in range(1, len(left))
                for simpler in combinations(left, size)
            )
        }
    sign, by = 1 if settings.get("substitutes") else -1, settings.get("by", "lift")
    order = sorted(rules, key=lambda key: (sign * measures(*rules[key])[by], -rules[key][1], key))
    return {key: rules[key] for key in order[: settings.get("top")]}


def _tests(length, items, settings):
    rights = [size for size in range(1, length) if size <= settings.get("max_consequent", length)]
    share = Fraction(1, 2 ** (length - 2 if length == settings.get("max_length") else length - 1))
    return comb(items, length) * sum(comb(length, size) for size in rights) / share


def trends(rules, recent, risk):
    """Each rule's (baskets, count, ratio, direction) in the latest span."""
    found, tests = {}, 2 * len({frozenset(left + right) for left, right in rules})
    for (left, right), (baskets, count, *_) in rules.items():
        lately, span = sum(set(left + right) <= basket for basket in recent), len(recent)
        before = (count - lately) * span
        rising, falling = (
            chance(baskets, lately, count, span, fewer) * tests <= risk for fewer in (False, True)
        )
        direction = "rising" if rising else "falling" if falling else "steady"
        found[left, right] = span, lately, lately * (baskets - span) / before if before else None, direction
    return found
