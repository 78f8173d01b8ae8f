// Numbers, times and sources in words.

import { session } from "./server.js";

export const figure = (number) => number.toLocaleString("en");
export const counted = (count, one, many = `${one}s`) =>
  `${figure(count)} ${count === 1 ? one : many}`;
export const arrowed = ({ relation, backward }) => (backward ? `← ${relation}` : `${relation} →`);

// Without case or diacritics, as recall compares words.
export const folded = (text) =>
  text.toLowerCase().normalize("NFD").replace(/\p{M}/gu, "").replaceAll("đ", "d");

export function shortened(text, length) {
  const letters = [...text.slice(0, 2 * length + 2)];
  return letters.length > length ? `${letters.slice(0, length).join("").trimEnd()}…` : text;
}

// In the server's zone, in which it also reads the filters' dates.
function formatted(time, style) {
  try {
    return new Date(time).toLocaleString("en-GB", { ...style, timeZone: session.timezone });
  } catch {
    return new Date(time).toLocaleString("en-GB", style); // a zone that the browser does not know
  }
}

export const day = (time) => formatted(time, { dateStyle: "medium" });
export const moment = (time) => formatted(time, { dateStyle: "medium", timeStyle: "short" });

// A file's folder and name, since the rest of its path is mostly the same.
export const shortPath = (path) =>
  path.startsWith("/") ? path.split("/").filter(Boolean).slice(-2).join("/") : path;

export function citation({ source, ref, location }) {
  if (!source) return "";
  const name = shortPath(source);
  if (ref) return `${name}, record ${ref}`;
  const [noun, span] = location.pages.length ? ["page", location.pages] : ["line", location.lines];
  if (!span) return name;
  const [first, last] = [span[0], span.at(-1)];
  return first === last ? `${name}, ${noun} ${first}` : `${name}, ${noun}s ${first}–${last}`;
}

// Whether a law or a policy holds, as `DocumentInfo.label` says it.
export function standing(document) {
  const since = document.replaced_on ? ` from ${document.replaced_on}` : "";
  const said = {
    replaced: `replaced by ${document.replaced_by}${since}`,
    overtaken: `overtaken by ${document.replaced_by}${since}`,
    expired: `expired on ${document.expires}`,
    "not yet in force": `not in force until ${document.effective}`,
    "in force": `in force since ${document.effective}`,
  };
  return said[document.standing] ?? (document.issued ? `dated ${document.issued}` : "");
}

export const amendedBy = ({ by, on }) => (on ? `amended by ${by} from ${on}` : `amended by ${by}`);
