// HTML that the server made, and what its data- attributes ask for.

import { forget, keepDraft } from "./drafts.js";
import { announce, clear, failure, fill } from "./feedback.js";
import { request } from "./http.js";
import { gate } from "./session.js";

export async function fragment(address, options) {
  const template = document.createElement("template");
  template.innerHTML = await (await request(address, options)).text();
  const content = document.importNode(template.content, true);
  gate(content);
  content.querySelectorAll("form[data-post]").forEach(wireForm);
  content.querySelectorAll("[data-draft]").forEach(keepDraft);
  content.querySelectorAll("details[data-load]").forEach(wireDetails);
  content.querySelectorAll("[data-proofs]").forEach(loadProofs);
  return content;
}

/** It posts to data-post, and the answer goes into data-into, or is announced at data-then. */
function wireForm(form) {
  const { post, into, then } = form.dataset;
  const place = () => document.getElementById(into);
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (then && place().ariaBusy) return;
    const [target, draft] = [place(), document.querySelector("[data-draft]")];
    await fill(target, async () => {
      const answer = await fragment(post, { method: "POST", body: await fieldsOf(form) });
      if (!then) return answer;
      forget(draft);
      announce(answer.lastChild.textContent);
      location.hash = then;
      return "";
    });
    if (target.getBoundingClientRect().top > innerHeight - 150) target.scrollIntoView();
  });
  // An answer to what the form said earlier must not pass for one to what it says now.
  form.addEventListener("input", () => clear(place()));
}

/** A chosen file goes as a data: address. */
async function fieldsOf(form) {
  const fields = new URLSearchParams();
  for (const [name, value] of new FormData(form)) {
    if (typeof value === "string") fields.append(name, value);
    else if (value.name) fields.append(name, await dataAddress(value));
  }
  return fields;
}

const dataAddress = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result);
    reader.onerror = () => reject(reader.error);
    reader.readAsDataURL(file);
  });

function wireDetails(details) {
  const load = () => fill(details.lastElementChild, () => fragment(details.dataset.load));
  details.addEventListener("toggle", () => details.open && load());
}

async function loadProofs(place) {
  const waiting = [...place.parentNode.querySelectorAll("[data-proof]")];
  const found = new Map();
  try {
    const cells = await fragment(place.dataset.proofs);
    for (const cell of cells.querySelectorAll("[data-proof]")) found.set(cell.dataset.proof, cell);
  } catch (error) {
    place.replaceChildren(failure(new Error(`No proofs: ${error.message}`)));
  }
  for (const cell of waiting) cell.replaceWith(found.get(cell.dataset.proof) ?? "–");
}
