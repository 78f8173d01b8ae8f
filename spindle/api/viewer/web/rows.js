// A memory as a row of a list, which opens it in the panel.

import { changed } from "./address.js";
import { make } from "./dom.js";
import { citation, day, folded, shortened, standing } from "./wording.js";

const EXCERPT = 420; // characters, which is more than a row's three lines hold
const LEAD = 60; // characters before the first marked word, where the excerpt skips to it
const WORD = /([\p{L}\p{M}\p{N}]+)/gu;

export const dot = (kind) => make("i.dot", { data: { kind } });

export function memoryLink(selector, id, ...children) {
  return make(selector, { href: changed({ memory: id }), data: { memory: id } }, children);
}

export function badges(item) {
  const { document } = item;
  const isOutOfForce = document?.standing && document.standing !== "in force";
  const amending = new Set(document?.amendments.map(({ by }) => by));
  return [
    item.pinned && make("span.badge.lit", "pinned"),
    item.status !== "active" && make("span.badge", item.faded ? "faded" : item.status),
    item.may_be_closed_by && make("span.badge", "may be finished"),
    isOutOfForce && make("span.badge.warning", standing(document)),
    [...amending].map((law) => make("span.badge.warning", `amended by ${law}`)),
  ];
}

export function byline(item) {
  const time = item.at ?? (item.kind !== "passage" && item.stored_at);
  const parts = [item.author, citation(item), time && day(time), ...item.tags.map((t) => `#${t}`)];
  const kind = make("span.kind", { data: { kind: item.kind } }, item.kind);
  return make(
    "p.byline",
    kind,
    parts.map((part) => part && make("bdi", part)),
    badges(item),
  );
}

// A passage's last heading, and its text without the lines that only repeat the headings.
function headingAndText({ location, title, text }) {
  const headings = [title, ...location.headings].filter(Boolean);
  const lines = text.split("\n");
  const isHeading = (line) => !line.trim() || headings.includes(line.replace(/^#+/, "").trim());
  const start = Math.max(
    lines.findIndex((line) => !isHeading(line)),
    0,
  );
  return [headings.at(-1), lines.slice(start).join("\n")];
}

// The start of a text, or else the part with the first of some words, with those words marked.
function excerpt(text, words) {
  const wanted = new Set(words.flatMap((word) => folded(word).match(WORD) ?? []));
  const isWanted = (piece) => wanted.has(folded(piece));
  const first = wanted.size && [...text.matchAll(WORD)].find(([word]) => isWanted(word));
  if (first && first.index > 3 * LEAD) {
    text = `…${text.slice(text.lastIndexOf(" ", first.index - LEAD) + 1)}`;
  }
  const pieces = shortened(text, EXCERPT).split(WORD);
  return pieces.map((piece) => (isWanted(piece) ? make("mark", piece) : piece));
}

// `lead` stands before the row in place of its dot, `below` under it, and `end` after it.
export function memoryRow(item, { lead = dot(item.kind), below, end } = {}) {
  const [heading, text] = headingAndText(item);
  const words = item.words ?? [];
  const body = make(
    "div",
    heading && make("p.name", excerpt(heading, words)),
    make("p.excerpt", excerpt(text, words)),
    byline(item),
    below,
  );
  const isPast = item.status === "superseded" || item.status === "archived";
  return memoryLink(isPast ? "a.row.past" : "a.row", item.id, lead, body, end);
}
