"""Baskets as arrays, and the catalogue."""
