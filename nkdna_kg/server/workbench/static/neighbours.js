// Finding nodes and their neighbours, by SPARQL.

import { sparql } from "./http.js";

const IRI = /^[a-z][a-z\d+.-]*:[^<>"{}|^`\\\0- ]*$/i;
const STEP = /^([<>])(\d{1,6}) (.*)$/;
export const MOST_PROPERTIES = 60;
const MOST_VALUES = 20;

export const isIri = (text) => IRI.test(text);

function written(iri) {
  if (!isIri(iri)) throw new Error(`“${iri}” is not an IRI.`);
  return `<${iri}>`;
}

async function select(query) {
  return (await (await sparql(query, "application/sparql-results+json")).json()).results.bindings;
}

/** Those whose label holds `text`; without one, the domains. */
export function search(text) {
  const test = text
    ? `FILTER(isIRI(?node) && CONTAINS(LCASE(STR(?label)), LCASE(${JSON.stringify(text)})))`
    : "?node a nk:Domain";
  return select(`SELECT ?node ?label { ?node rdfs:label ?label . ${test} }
    ORDER BY STRLEN(STR(?label)) ?node LIMIT 100`);
}

/**
 * A query cannot name a blank node, so it is reached from an IRI by steps. The step ">2 P" goes
 * to the third value of the property P, and "<2 P" goes against it.
 */
function located(iri, steps) {
  let [pattern, node] = ["", written(iri)];
  for (const [depth, step] of steps.entries()) {
    const [, way, place, property] = STEP.exec(step) ?? [, , , step];
    const next = `?node${depth}`;
    const path = `${way === "<" ? "^" : ""}${written(property)}`;
    pattern = `{ SELECT ${next} { ${pattern} ${node} ${path} ${next} } ORDER BY ${next} OFFSET ${place ?? 0} LIMIT 1 }`;
    node = next;
  }
  return [pattern, node];
}

/** For each property on one side of a node: its count, its first values, and a query for all. */
export async function neighbours(iri, steps, way) {
  const [pattern, node] = located(iri, steps);
  const link = (property) =>
    `${pattern} ${way === ">" ? `${node} ${property} ?other` : `?other ${property} ${node}`}`;
  const counts = await select(`SELECT ?property (COUNT(*) AS ?count) { ${link("?property")} }
    GROUP BY ?property ORDER BY ?property LIMIT ${MOST_PROPERTIES}`);
  const groups = [];
  // In turn, so that one warm worker answers them all.
  for (const { property, count } of counts) {
    const all = `SELECT ?other { ${link(written(property.value))} }`;
    // A literal can be a whole tensor.
    const shown = "IF(isLiteral(?other), SUBSTR(STR(?other), 1, 301), ?other)";
    const found = await select(`SELECT (${shown} AS ?shown) (SAMPLE(?name) AS ?label) {
      { ${all} ORDER BY ?other LIMIT ${MOST_VALUES} } OPTIONAL { ?other rdfs:label ?name }
    } GROUP BY ?other ORDER BY ?other`);
    groups.push({ way, property: property.value, count: Number(count.value), found, all });
  }
  return groups;
}
