"""Content-addressed objects, versions and the commit log."""
