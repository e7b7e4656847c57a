"""Short ways to ask about the demo's suppliers."""

from nkdna_kg.examples.reasoning import PREFIX

EX = "https://example.org/supply#"
QUICKLY = {"layers": [4], "epochs": 1, "max_conditions": 1}


def select(kb, query):
    """The rows as a sorted list, with the example's namespace left off."""
    rows = kb.query(PREFIX + query)
    return sorted(tuple(x.removeprefix(EX) if isinstance(x, str) else x for x in r) for r in rows)


def decided(kb, entity, domain="supply"):
    [(decision,)] = select(kb, f'SELECT (nk:decide("{domain}", ex:{entity}) AS ?decision) {{}}')
    return decision


def supplier(name, country, backlog, distance):
    values = f"ex:backlog {backlog} ; ex:distance {distance}"
    return f"ex:{name} ex:shipsFrom ex:depot{country} ; {values} ."
