// Text that is not committed yet, kept under its field's data-draft until the tab closes.

import { tag } from "./dom.js";

const keyOf = (field) => `draft ${field.dataset.draft}`;

export const forget = (field) => field && sessionStorage.removeItem(keyOf(field));

export function keepDraft(field) {
  const discard = () => {
    field.value = field.defaultValue;
    field.dispatchEvent(new Event("input", { bubbles: true }));
    field.focus();
  };
  const button = tag("button", { type: "button", onclick: discard }, "Discard draft");
  const notice = tag("p.notice.plain.actions", {}, "This is your draft, not yet committed.", button);
  field.value = sessionStorage.getItem(keyOf(field)) ?? field.value;
  if (field.value !== field.defaultValue) field.after(notice);
  field.addEventListener("input", () => {
    if (field.value !== field.defaultValue) return sessionStorage.setItem(keyOf(field), field.value);
    forget(field);
    notice.remove();
  });
  field.form.querySelector("[data-discards]").addEventListener("click", () => forget(field));
}
