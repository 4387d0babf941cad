"""Counts itemsets in baskets. Everything above this package asks a `Counter`, and never sees a basket."""
