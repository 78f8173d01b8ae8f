// The panel with one memory: its text, what is known of it, its history and its links.

import { viewAt } from "./address.js";
import { corrections } from "./corrections.js";
import { make, paged } from "./dom.js";
import { badges, dot, memoryLink } from "./rows.js";
import { call, session } from "./server.js";
import {
  amendedBy,
  arrowed,
  citation,
  counted,
  day,
  moment,
  shortened,
  standing,
} from "./wording.js";

function facts(item) {
  const browsing = (filter, label) => make("a", { href: viewAt("browse", filter) }, label);
  const amending = (each) => make("div", memoryLink("a", each.id, amendedBy(each)));
  const { document } = item;
  const known = {
    source: item.source && browsing({ source: item.source }, citation(item)),
    document: document && [document.number, standing(document)].filter(Boolean).join(", "),
    article: document?.amendments.length && document.amendments.map(amending),
    tags: item.tags.length && item.tags.map((tag) => [browsing({ tag }, `#${tag}`), " "]),
    author: item.author,
    when: item.at && moment(item.at),
    stored: item.stored_at && item.stored_at !== item.at && moment(item.stored_at),
    key: item.key,
    energy: item.energy !== null && `${Math.round(item.energy)}`,
    scan: item.confidence < 1 && `read with ${Math.round(item.confidence * 100)}% confidence`,
    metadata: Object.keys(item.metadata).length && make("code", JSON.stringify(item.metadata)),
    id: make("code", item.id),
  };
  const pair = ([name, value]) => value && [make("dt", name), make("dd", value)];
  return make("dl", Object.entries(known).map(pair));
}

function history(versions) {
  const row = (version) =>
    memoryLink(
      version.status === "superseded" ? "a.row.version.past" : "a.row.version",
      version.id,
      make("div", make("p.excerpt", shortened(version.text, 300))),
      make("small", day(version.at ?? version.stored_at)),
    );
  return make("section.history", make("h2", "History"), paged(versions.toReversed(), row));
}

function links(steps) {
  const row = (step) => memoryLink("a.row.link", step.id, dot(step.kind), make("div", step.label));
  // Short groups first, since a passage can mention dozens of concepts.
  const groups = [...Map.groupBy(steps, arrowed)].sort((a, b) => a[1].length - b[1].length);
  return make(
    "section.links",
    make("h2", counted(steps.length, "link")),
    groups.map(([relation, ends]) => [make("h3", relation), paged(ends, row)]),
  );
}

export const closeLink = () =>
  Object.assign(memoryLink("a.close", "", "✕"), { id: "close", ariaLabel: "Close the panel" });

export async function memoryPanel(id) {
  const [item, versions] = await Promise.all([
    call("get", { id }),
    call("history", { id_or_key: id }),
  ]);
  const trail = [...new Set([item.title, ...item.location.headings].filter(Boolean))].join(" › ");
  const kind = make("h2.kind", { data: { kind: item.kind } }, dot(item.kind), item.kind);
  const isLaidOut = item.content === "table" || item.content === "code";
  const text = isLaidOut ? make("pre", { tabIndex: 0 }, item.text) : make("p.text", item.text);
  return [
    make("div.top", kind, badges(item), closeLink()),
    trail && make("p.trail", trail),
    text,
    item.detail && make("pre", { tabIndex: 0 }, item.detail),
    !session.read_only && item.kind !== "concept" && corrections(item, text),
    facts(item),
    versions.length > 1 && history(versions),
    links(item.links),
  ];
}
