"""The tests that fail, each with its reason. All lie in pyoxigraph's evaluation."""

_CONCAT = "GROUP_CONCAT keeps a language tag that all its values share"
_IN_GRAPH = "GRAPH ?g is pushed into the patterns, so {}"
_NO_STEPS = "a path of no steps matches a constant only if the graph has that node"
_RESPELT = "the store keeps a literal's value, and not its spelling or derived datatype"

FAILING = {
    "aggregates/agg-groupconcat-04": _CONCAT,
    "aggregates/agg-groupconcat-06": _CONCAT,
    "aggregates/agg-empty-group-count-graph": _IN_GRAPH.format("a subquery runs once for all"),
    "bindings/graph": _IN_GRAPH.format("a group of VALUES alone does not range over the graphs"),
    "negation/graph-minus": _IN_GRAPH.format("both sides of MINUS share ?g"),
    "functions/bnode01": "BNODE(text) gives the same node in every solution",
    "property-path/zero_or_more_set_start": _NO_STEPS,
    "property-path/zero_or_more_set_end": _NO_STEPS,
    "property-path/zero_or_one_set_start": _NO_STEPS,
    "property-path/zero_or_one_set_end": _NO_STEPS,
    "csv-tsv-res/csv03": _RESPELT,
    "csv-tsv-res/tsv03": _RESPELT,
}
