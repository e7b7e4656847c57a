"""Frozen, typed values and their text forms; no I/O."""
