"""Exact association rules over a live stream of baskets."""
