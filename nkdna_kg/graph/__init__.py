"""The rebuildable in-memory index that queries run on."""
