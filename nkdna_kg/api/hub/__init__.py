"""Working with others: push, pull, merging, search and evolve."""
