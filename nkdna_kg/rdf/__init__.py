"""Model values to and from triples, and their SHACL validation."""
