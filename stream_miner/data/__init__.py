"""Baskets, batches and the catalogue, as arrays. Nothing here loads a kernel."""
