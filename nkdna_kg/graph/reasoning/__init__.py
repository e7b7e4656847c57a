"""OWL 2 RL and SWRL, compiled to rules over sets of terms in N-Triples syntax."""
