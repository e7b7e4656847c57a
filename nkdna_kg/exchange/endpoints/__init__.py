"""Other SPARQL servers: reading from them, and publishing to them."""
