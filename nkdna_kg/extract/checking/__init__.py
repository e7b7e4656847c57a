"""Auditing rules, and proving them against the network."""
