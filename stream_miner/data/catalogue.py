"""What a shop knows about its items: names, categories and numbers such as prices. Loads no kernel."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from fractions import Fraction


@dataclass(frozen=True)
class Catalogue:
    names: Mapping[str, str] = field(default_factory=dict)
    # An item's categories, each an item such as "department=dairy". A category has those that contain it.
    ancestors: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    # The columns that categories come from.
    levels: tuple[str, ...] = ()
    # By column, then by item.
    numbers: Mapping[str, Mapping[str, Fraction]] = field(default_factory=dict)
