// RDF terms, as SPARQL's JSON results have them, for people to read.

import { clipped, tag } from "./dom.js";
import { session } from "./session.js";

const DOMAINS = "https://w3id.org/nkdna/domain/";

export function shortened(iri) {
  const known = Object.entries(session.prefixes).find(([, start]) => iri.startsWith(start));
  if (known) return `${known[0]}:${iri.slice(known[1].length)}`;
  return iri.startsWith(DOMAINS) ? iri.slice(DOMAINS.length) : iri;
}

export function termText({ type, value }, iriText = shortened) {
  if (type === "uri") return iriText(value);
  if (type === "bnode") return `_:${value}`;
  if (type !== "triple") return value;
  const parts = [value.subject, value.predicate, value.object];
  return `<<( ${parts.map((each) => termText(each, iriText)).join(" ")} )>>`;
}

/** A node is an IRI, and the steps from there if it is a blank node. */
export function browseLink(iri, steps = []) {
  return `#/browse?${new URLSearchParams([["node", iri], ...steps.map((step) => ["step", step])])}`;
}

/** An IRI leads to its node here, and never to the address itself. */
export function termCell(term) {
  if (!term) return "";
  const text = clipped(termText(term), 500);
  if (term.type === "uri") return tag("a", { href: browseLink(term.value), title: term.value }, text);
  return tag("span", { title: term["xml:lang"] ?? (term.datatype && shortened(term.datatype)) }, text);
}

export function expanded(name) {
  const known = Object.entries(session.prefixes).find(([prefix]) => name.startsWith(`${prefix}:`));
  return known ? known[1] + name.slice(known[0].length + 1) : name;
}
