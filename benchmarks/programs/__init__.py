"""Peers that run as processes of their own, and import nothing from this project."""
