"""Apriori on integer arrays. Knows nothing of time, ids or where baskets come from."""
