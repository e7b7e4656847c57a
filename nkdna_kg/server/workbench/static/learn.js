// Uploading a table, saying what its columns are, and learning from it.

import { counted, fromTemplate, part, row, table, tag } from "./dom.js";
import { announce, clear, failure, fill } from "./feedback.js";
import { upload } from "./http.js";
import { gate, session } from "./session.js";

// By the name of the field that lists such columns.
const ROLES = {
  "": "automatic",
  number: "number",
  category: "category",
  date: "date",
  keep: "keep, even if it looks like an id",
  ignore: "leave out",
};

// The page outlives a visit to another, and so does its learning.
let page, form, chooser, settings;

export async function learnPage() {
  if (!page) {
    page = fromTemplate("learn");
    [form, chooser, settings] = ["form", "[type=file]", "fieldset"].map((x) => page.querySelector(x));
    chooser.addEventListener("change", () => {
      form.elements.sheet.value = "";
      read();
    });
    form.elements.sheet.addEventListener("change", read);
    form.addEventListener("submit", (event) => {
      event.preventDefault();
      if (!settings.hidden && !settings.disabled) learn();
    });
  }
  if (!settings.disabled) gate(page);
  return page;
}

async function read() {
  const [file] = chooser.files;
  settings.hidden = true;
  clear(part(page, "progress"));
  if (!file) return clear(part(page, "reading"));
  part(page, "sheet").hidden = !/\.xls[xm]$/i.test(file.name);
  let found;
  const isNewest = await fill(part(page, "reading"), async () => {
    if (file.size > session.uploadBytes) {
      throw new Error(`A table of over ${session.uploadBytes / 2 ** 20} MiB is for nkdna learn.`);
    }
    const fields = new URLSearchParams({ file: file.name, sheet: form.elements.sheet.value });
    found = await upload(`workbench/columns?${fields}`, file, () => {});
    return tag("p", {}, `${counted(found.rows, "row")} of ${counted(found.columns.length, "column")}`);
  });
  if (isNewest && found) describe(file, found.columns);
}

function describe(file, columns) {
  const { domain, target } = form.elements;
  domain.value = file.name.replace(/\.[^.]*$/, "").replace(/[^\p{L}\d_.-]+/gu, "_");
  target.replaceChildren(new Option("Choose one…", ""), ...columns.map(([name]) => new Option(name, name)));
  const rows = columns.map(([name, samples]) => {
    const roles = Object.entries(ROLES).map(([role, text]) => new Option(text, role));
    const role = tag("select", { "aria-label": `Treat ${name} as`, "data-column": name }, roles);
    return row(name, tag("span.quiet", {}, samples.join(", ")), role);
  });
  part(page, "columns").replaceChildren(table("Columns", ["Column", "First values", "Treat as"], rows));
  settings.hidden = false;
}

async function learn() {
  const [file] = chooser.files;
  const fields = new URLSearchParams(new FormData(form));
  fields.set("file", file.name);
  for (const role of form.querySelectorAll("[data-column]")) {
    if (role.value) fields.append(role.value, role.dataset.column);
  }
  const stopper = new AbortController();
  const status = tag("p", { role: "status" }, "Uploading…");
  const bar = tag("progress", { "aria-label": "Progress of this stage" });
  const stop = tag("button", { type: "button", onclick: () => stopper.abort() }, "Stop");
  const running = tag("div.stack", {}, status, bar, stop);
  const card = tag("section.card", {}, tag("h2", {}, `Learning ${fields.get("domain")}`), running);
  const listen = ({ note, status: doing, done }) => {
    if (note) return card.append(tag("p.notice.warn", {}, note));
    if (status.textContent !== doing) status.textContent = doing;
    if (done == null) bar.removeAttribute("value");
    else bar.value = done;
  };
  const hold = (event) => event.preventDefault();
  part(page, "progress").replaceChildren(card);
  settings.disabled = chooser.disabled = true;
  addEventListener("beforeunload", hold);
  stop.focus();
  try {
    const headline = await upload(`workbench/learn?${fields}`, file, listen, stopper.signal);
    const href = `#/domains/${encodeURIComponent(fields.get("domain"))}/overview`;
    const open = tag("a.button.primary", { href }, `Open ${fields.get("domain")}`);
    running.replaceChildren(tag("p.notice.good", {}, headline), open);
    announce(`Learned ${fields.get("domain")}.`);
    dispatchEvent(new Event("learned"));
    open.focus();
  } catch (error) {
    running.replaceChildren(stopper.signal.aborted ? tag("p", { role: "status" }, "Stopped.") : failure(error));
  } finally {
    settings.disabled = chooser.disabled = false;
    removeEventListener("beforeunload", hold);
  }
}
