"""The round trip through an OWL editor such as Protégé."""
