"""Forgetting domains and rows for good."""
