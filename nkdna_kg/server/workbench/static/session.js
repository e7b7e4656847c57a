// What this visitor may do, and how to be allowed more.

import { part, tag } from "./dom.js";
import { failure } from "./feedback.js";
import { json, setToken } from "./http.js";

export const session = { reads: false, writes: false, writable: false, prefixes: {} };

const dialog = document.querySelector("dialog");

export async function refreshSession() {
  Object.assign(session, await json("workbench/session"));
  const badge = session.writes
    ? tag("span.badge.good", {}, "Editing is on")
    : tag("span.badge.plain", {}, session.reads ? "Read-only" : "Locked");
  const shown = [badge, ...(session.writes ? [] : [howToUnlock()])];
  document.getElementById("access").replaceChildren(...shown);
}

export function howToUnlock() {
  if (session.writable || !session.reads) {
    const unlock = tag("button", { type: "button", onclick: () => dialog.showModal() }, "Enter token");
    return tag("span.actions", {}, `${session.reads ? "Editing" : "This server"} needs a token.`, unlock);
  }
  const command = tag("code", {}, "nkdna serve --writable");
  return tag("span", {}, "To edit, run ", command, " and open the address that it prints.");
}

/** Disable the controls that write, and say why, unless this visitor may. */
export function gate(root) {
  for (const notice of root.querySelectorAll(".locked")) notice.remove();
  for (const control of root.querySelectorAll("[data-writes]")) {
    control.disabled = !session.writes;
    if (!session.writes) control.form.append(tag("p.notice.plain.locked", {}, howToUnlock()));
  }
}

export function onUnlock(then) {
  const form = dialog.querySelector("form");
  part(dialog, "cancel").addEventListener("click", () => dialog.close());
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const { reads, writes } = session;
    setToken(form.elements.token.value.trim());
    try {
      await refreshSession();
      if (session.reads <= reads && session.writes <= writes) throw new Error("That is not the token.");
    } catch (error) {
      return part(dialog, "refusal").replaceChildren(failure(error));
    }
    form.reset();
    part(dialog, "refusal").replaceChildren();
    dialog.close();
    then(reads);
  });
}
