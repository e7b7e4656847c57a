"""Prolog: theories read, and rules written."""
