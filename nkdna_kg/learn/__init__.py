"""Ways of training. They take tables and know no store."""
