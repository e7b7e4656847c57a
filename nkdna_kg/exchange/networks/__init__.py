"""Models from other frameworks, as networks over a domain's variables."""
