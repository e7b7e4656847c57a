"""Work on other engines: a Ray cluster, and other SPARQL servers."""
