"""Evaluating rules, running networks, finding similar cases and deciding."""
