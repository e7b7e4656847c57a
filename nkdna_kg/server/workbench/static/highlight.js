// SPARQL, coloured.

import { tag } from "./dom.js";

const KINDS = {
  comment: /#.*/,
  string: /"""[^]*?"""|'''[^]*?'''|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'/,
  iri: /<[^<>"\s]*>|(?:\p{L}[\p{L}\d_-]*)?:[\p{L}\d_%-]*/u,
  variable: /[?$][\p{L}\d_]+/u,
  number: /\d+(?:\.\d+)?(?:[eE][+-]?\d+)?/,
  keyword: /\p{L}[\p{L}\d_]*/u,
};
const TOKEN = new RegExp(
  Object.entries(KINDS).map(([kind, pattern]) => `(?<${kind}>${pattern.source})`).join("|"),
  "gu",
);
const MOST_COLOURED = 50_000;

export function highlighted(text) {
  const nodes = [];
  let end = 0;
  for (const match of text.slice(0, MOST_COLOURED).matchAll(TOKEN)) {
    const kind = Object.keys(KINDS).find((each) => match.groups[each]);
    nodes.push(text.slice(end, match.index), tag(`span.${kind}`, {}, match[0]));
    end = match.index + match[0].length;
  }
  return [...nodes, text.slice(end)];
}
