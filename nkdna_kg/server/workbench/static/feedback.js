// Loading, failing and succeeding, shown in one way everywhere.

import { tag } from "./dom.js";

const newest = new WeakMap();
let fading;

export const failure = (error) => tag("p.notice.bad.failure", { role: "alert" }, error.message);

/** Show in `place` what `make` resolves to, or its error. False if a later call came first. */
export async function fill(place, make) {
  const loading = tag("p.loading", { role: "status" }, "Loading…");
  newest.set(place, loading);
  place.setAttribute("aria-busy", "true");
  // A quick answer needs no flash of something else before it.
  const slow = setTimeout(() => newest.get(place) === loading && place.replaceChildren(loading), 250);
  const content = await make().catch(failure);
  clearTimeout(slow);
  if (newest.get(place) !== loading) return false;
  place.replaceChildren(content);
  place.removeAttribute("aria-busy");
  return true;
}

export function clear(place) {
  newest.delete(place);
  place.replaceChildren();
  place.removeAttribute("aria-busy");
}

export function announce(text) {
  const place = document.getElementById("announcement");
  place.textContent = text;
  clearTimeout(fading);
  fading = setTimeout(() => place.replaceChildren(), 6000);
}
