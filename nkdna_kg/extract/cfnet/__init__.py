"""Finding the channels of a CFNet, and reading them as rules."""
