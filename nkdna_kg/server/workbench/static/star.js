// A node, with the nodes that link to it on its left and those that it links to on its right.

import { tag } from "./dom.js";

const [WIDTH, BOX, PITCH, MOST] = [1000, 190, 36, 9];

export function star(title, outgoing, incoming) {
  const sides = [[chosen(outgoing), 1], [chosen(incoming), -1]];
  const height = PITCH * Math.max(1, ...sides.map(([links]) => links.length)) + 14;
  const [x, y] = [WIDTH / 2, height / 2];
  const shapes = sides.flatMap(([links, side]) =>
    links.flatMap(({ name, text, href }, at) => {
      const level = y + (at - (links.length - 1) / 2) * PITCH;
      const [near, far] = [x + (side * BOX) / 2, x + side * (x - BOX - 2)];
      const [bend, flat] = [near + side * 35, near + side * 70];
      const tip = side > 0 ? `${far} ${level}` : `${near} ${y}`;
      return [
        tag("path.link", { d: `M${near} ${y} C${bend} ${y} ${bend} ${level} ${flat} ${level} H${far}` }),
        tag("path.head", { d: `M${tip} l-7 -3.5 v7 z` }),
        tag("text.tick.middle", { x: (flat + far) / 2, y: level - 9 }, abridged(name, 24)),
        // The tables below have the same links for the keyboard.
        tag("svg:a", { href, tabindex: -1 }, box(text, far + (side * BOX) / 2, level)),
      ];
    }),
  );
  const picture = { viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": "Neighbours" };
  return tag("div.scroll", {}, tag("svg.star", picture, shapes, tag("g.centre", {}, box(title, x, y))));
}

/** A value of every property, before a second value of any. */
function chosen(groups) {
  const links = groups.flatMap(({ name, values }) =>
    values.filter(({ href }) => href).map((value, turn) => ({ ...value, name, turn })),
  );
  const kept = new Set(links.toSorted((a, b) => a.turn - b.turn).slice(0, MOST));
  return links.filter((link) => kept.has(link));
}

/** Without its middle, since names that start alike differ at the end. */
const abridged = (text, most) =>
  text.length > most ? `${text.slice(0, most / 2 - 1)}…${text.slice(-most / 2)}` : text;

const box = (text, x, y) => [
  tag("title", {}, text),
  tag("rect", { x: x - BOX / 2, y: y - 13, width: BOX, height: 26, rx: 13 }),
  tag("text.middle", { x, y }, abridged(text, 26)),
];
