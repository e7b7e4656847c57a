// From any node to its neighbours.

import { clipped, fromTemplate, part, row, table, tag } from "./dom.js";
import { fill } from "./feedback.js";
import { isIri, MOST_PROPERTIES, neighbours, search } from "./neighbours.js";
import { star } from "./star.js";
import { browseLink, expanded, shortened, termCell, termText } from "./terms.js";

export async function browsePage(fields) {
  const page = fromTemplate("browse");
  const input = page.querySelector("input");
  input.value = fields.get("find") ?? "";
  page.querySelector("form").addEventListener("submit", (event) => {
    event.preventDefault();
    const find = input.value.trim();
    const iri = expanded(find.replace(/^<(.*)>$/, "$1"));
    location.hash = isIri(iri) ? browseLink(iri) : `#/browse?${new URLSearchParams({ find })}`;
  });
  const node = fields.get("node");
  fill(part(page, "found"), () => (node ? nodeView(node, fields.getAll("step")) : matches(input.value)));
  return page;
}

async function matches(text) {
  const found = await search(text);
  if (!found.length) return tag("p.empty", {}, text ? "No label holds that." : "Nothing to start from yet.");
  const rows = found.map(({ node, label }) => row(termCell(node), label.value));
  const title = !text ? "Start from a domain" : found.length < 100 ? "Matches" : "The first 100 matches";
  return tag("section.card", {}, tag("h2", {}, title), table(title, ["Node", "Label"], rows));
}

async function nodeView(iri, steps) {
  const side = async (way) => (await neighbours(iri, steps, way)).map((x) => linked(x, iri, steps));
  const card = (heading, content) => tag("section.card.neighbours", {}, tag("h2", {}, heading), content);
  const outgoing = await side(">");
  const own = outgoing.find(({ name }) => name === "rdfs:label")?.values[0]?.text;
  const title = own ?? (steps.length ? "Blank node" : shortened(iri));
  const [drawing, later] = [star(title, outgoing, []), tag("div")];
  // These come second, since any recorded row might link here and all have to be loaded.
  fill(later, async () => {
    const incoming = await side("<");
    drawing.replaceWith(star(title, outgoing, incoming));
    return listing("Linked from", incoming);
  });
  const where = tag("p.quiet", {}, steps.length > 0 && "Reached from ", tag("code", {}, iri));
  const picture = tag("figure.card", {}, tag("h2", {}, title), where, drawing);
  const properties = card("Properties", listing("Properties", outgoing));
  return tag("div.stack", {}, picture, properties, card("Linked from", later));
}

/** Each value with its text and, unless it is a literal, its address. */
function linked(group, iri, steps) {
  const values = group.found.map(({ shown: other, label }, place) => {
    if (other.type === "bnode") {
      const href = browseLink(iri, [...steps, `${group.way}${place} ${group.property}`]);
      return { text: label?.value ?? "blank node", href };
    }
    const href = other.type === "uri" ? browseLink(other.value) : null;
    return { text: label?.value ?? termText(other), href, title: href && other.value };
  });
  return { ...group, name: shortened(group.property), values };
}

function listing(heading, groups) {
  if (!groups.length) return tag("p.quiet", {}, "None.");
  const rows = groups.map(({ property, values, count, all }) => {
    const items = values.map(({ text, href, title }) =>
      tag("li", {}, tag(href ? "a" : "span", { href, title }, clipped(text, 300))),
    );
    const href = `#/query?${new URLSearchParams({ text: all })}`;
    const rest = count > values.length && tag("a", { href }, `query all ${count.toLocaleString("en")}`);
    return row(termCell({ type: "uri", value: property }), tag("ul", {}, items, rest && tag("li", {}, rest)));
  });
  const cut = groups.length === MOST_PROPERTIES && tag("p.quiet", {}, `Only the first ${MOST_PROPERTIES} properties are listed.`);
  return tag("div", {}, table(heading, ["Property", "Values"], rows), cut);
}
