"""Batches in, updates out. Every command and the Python API run this one engine."""
