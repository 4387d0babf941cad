"""The Apriori algorithm: join, prune and keep what is frequent, within a budget.

A `Counter` does the counting.
"""
