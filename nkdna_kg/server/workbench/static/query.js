// The query editor and its results.

import { clipped, counted, fromTemplate, part, row, table, tag } from "./dom.js";
import { graphDownloads, solutionDownloads } from "./downloads.js";
import { fill } from "./feedback.js";
import { highlighted } from "./highlight.js";
import { json, sparql } from "./http.js";
import { termCell } from "./terms.js";

const FIRST = "SELECT ?domain ?name WHERE {\n  ?domain a nk:Domain ; rdfs:label ?name .\n}\nORDER BY ?name";
const ROWS_AT_ONCE = 200;
const TURTLE_SHOWN = 50_000;

export async function queryPage(fields) {
  const page = fromTemplate("query");
  const [text, colours] = ["textarea", "pre"].map((name) => page.querySelector(name));
  const edited = () => {
    // The last line needs something on it to take up room.
    colours.replaceChildren(...highlighted(text.value), "\n");
    sessionStorage.setItem("query", text.value.slice(0, 1_000_000));
  };
  text.value = fields.get("text") ?? sessionStorage.getItem("query") ?? FIRST;
  text.addEventListener("input", edited);
  edited();

  const saved = await json("workbench/queries");
  const choice = part(page, "saved");
  choice.append(...saved.map(({ name, purpose }) => new Option(`${name}: ${purpose}`, name)));
  text.addEventListener("input", () => (choice.selectedIndex = 0));
  choice.addEventListener("change", () => {
    text.value = saved.find(({ name }) => name === choice.value)?.text ?? text.value;
    edited();
  });
  page.querySelector("form").addEventListener("submit", (event) => {
    event.preventDefault();
    fill(part(page, "results"), () => results(text.value));
  });
  return page;
}

async function results(query) {
  const response = await sparql(query, "application/sparql-results+json, text/turtle");
  const text = await response.text();
  const card = (title, downloads, ...content) =>
    tag("section.card.results", {}, tag("div.spread", {}, tag("h2", {}, title), downloads), content);
  if (response.headers.get("Content-Type").startsWith("text/turtle")) {
    const title = text.length > TURTLE_SHOWN ? "The start of the graph" : "Graph";
    const turtle = tag("pre.turtle", { tabindex: 0 }, highlighted(clipped(text, TURTLE_SHOWN)));
    return card(title, graphDownloads(query, text), turtle);
  }
  const answer = JSON.parse(text);
  const downloads = solutionDownloads(query, text, answer);
  if (!answer.results) return card(String(answer.boolean), downloads);
  const { bindings } = answer.results;
  return card(counted(bindings.length, "row"), downloads, ...paged(answer.head.vars, bindings));
}

function paged(columns, bindings) {
  if (!bindings.length) return [tag("p.empty", {}, "Nothing matches.")];
  const whole = table("Results", columns, []);
  const body = whole.querySelector("tbody");
  const more = tag("button", { type: "button" });
  const extend = () => {
    const next = bindings.slice(body.rows.length, body.rows.length + ROWS_AT_ONCE);
    body.append(...next.map((each) => row(...columns.map((column) => termCell(each[column])))));
    more.textContent = `Show more than the first ${body.rows.length.toLocaleString("en")}`;
    more.hidden = body.rows.length === bindings.length;
  };
  more.addEventListener("click", extend);
  extend();
  return [whole, more];
}
