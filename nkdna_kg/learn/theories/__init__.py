"""Networks that start from a theory (KBANN)."""
