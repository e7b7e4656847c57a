"""A domain's rules as one query in plain SPARQL 1.1.

It has to mean the same on Virtuoso, which follows SQL where the standard has errors: a test of an
unbound value is false there, and a division by zero ends the query. Its BOUND is true of
whatever a subquery selects. So a missing value is only ever tested for by way of COALESCE.
"""
