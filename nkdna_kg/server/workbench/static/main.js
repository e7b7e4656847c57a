// Shows the page that the address names.

import { browsePage } from "./browse.js";
import { tag } from "./dom.js";
import { fill } from "./feedback.js";
import { fragment } from "./fragments.js";
import { json, setToken } from "./http.js";
import { learnPage } from "./learn.js";
import { queryPage } from "./query.js";
import { gate, howToUnlock, onUnlock, refreshSession, session } from "./session.js";

const TOOLS = new Map([
  ["/query", queryPage],
  ["/browse", browsePage],
  ["/learn", learnPage],
]);
const DOMAIN_PAGE = /^\/domains\/[^/]+\/(overview|rules|edit|try|history)$/;
const main = document.querySelector("main");
const address = () => (location.hash.slice(1) || "/").split(/\?(.*)/s);

async function show({ focus }) {
  if (location.hash.startsWith("#token=")) {
    setToken(decodeURIComponent(location.hash.slice("#token=".length)));
    history.replaceState(null, "", "#/");
  }
  const [path, search = ""] = address();
  const fromTab = document.activeElement.closest(".tabs");
  if (!(await fill(main, () => page(path, search)))) return;
  markCurrent(path);
  document.title = `${main.querySelector("h1")?.textContent ?? "Error"} · NK-DNA`;
  const tab = fromTab && main.querySelector(".tabs [aria-current]");
  (main.querySelector("[data-focus]") ?? tab ?? (focus ? main : null))?.focus({ preventScroll: true });
  scrollTo(0, 0);
  main.querySelector("form[data-at-once]")?.requestSubmit();
}

async function page(path, search) {
  await refreshSession();
  if (!session.reads) {
    return tag("div.stack", {}, tag("h1", {}, "Locked"), tag("p.notice.plain", {}, howToUnlock()));
  }
  await listDomains();
  if (TOOLS.has(path)) return TOOLS.get(path)(new URLSearchParams(search));
  if (path === "/") return fragment("workbench/domains");
  if (path === "/search") return fragment("workbench/domains/search");
  if (DOMAIN_PAGE.test(path)) return fragment(`workbench${path}?${search}`);
  throw new Error("There is no such page.");
}

async function listDomains() {
  const links = (await json("workbench/names")).map((name) =>
    tag("a", { href: `#/domains/${encodeURIComponent(name)}/overview` }, name),
  );
  document.getElementById("domains").replaceChildren(...links);
}

function markCurrent(path) {
  const section = (place) => place.split("/").slice(0, 3).join("/");
  for (const link of document.querySelectorAll("aside nav a")) {
    link.ariaCurrent = section(link.hash.slice(1)) === section(path) ? "page" : null;
  }
}

addEventListener("hashchange", () => show({ focus: true }));
addEventListener("learned", () => listDomains().then(() => markCurrent(address()[0])));
addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form?.requestSubmit();
});
document.getElementById("skip").addEventListener("click", () => main.focus());
// What has been typed stays when editing is unlocked.
onUnlock((couldRead) => (couldRead ? gate(main) : show({ focus: true })));
show({ focus: false });
