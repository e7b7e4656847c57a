"""Building and tuning associative knowledge graphs of sequences."""
