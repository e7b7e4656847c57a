"""A domain's rules as one query in plain SPARQL 1.1.

It has to mean the same on Virtuoso, which follows SQL where the standard has errors: a test of an
unbound value is false there, and a division by zero ends the query. Its BOUND is true of whatever a
subquery selects, and an IF that leaves some rows unbound can lose the values of others. So nothing
that is computed is ever unbound: a missing number is INF, and a missing category is empty.
"""
