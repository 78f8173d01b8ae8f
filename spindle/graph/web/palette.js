// Colours. Gold is kept for the query's paths, so no kind has it.

const NIGHT = "#0c111d";
const TEXT = "#e6ebf5";
const QUIET = "#a3afc7";
const LIT = "#ffd166";
const EDGE = "#4a5a80";
const KIND_COLOURS = {
  fact: "#4ade9b",
  decision: "#ff7a85",
  milestone: "#c5e86c",
  summary: "#f4f1ff",
  preference: "#f78fe0",
  project: "#c9a27e",
  task: "#ff9f4a",
  episode: "#b195ff",
  solution: "#3ee0e0",
  passage: "#5aaeff",
  concept: "#8491b0",
};

function blend(from, to, share) {
  const channel = (colour, at) => parseInt(colour.slice(at, at + 2), 16);
  const mixed = [1, 3, 5].map((at) => channel(from, at) * (1 - share) + channel(to, at) * share);
  return `#${mixed.map((value) => Math.round(value).toString(16).padStart(2, "0")).join("")}`;
}

const isPast = (node) => node.status === "superseded" || node.status === "archived";

// A node dims as it fades, but never so far that its kind cannot be told.
for (const node of nodes) {
  const strength = isPast(node) ? 0.4 : 0.45 + 0.55 * (node.share ?? 1);
  node.colour = blend(NIGHT, KIND_COLOURS[node.kind], strength);
}

// The golden angle keeps the hues of any run of regions apart.
regions.forEach((region, number) => (region.hue = (215 + number * 137.5) % 360));
const tint = (region, lightness, alpha = 1) => `hsl(${region.hue} 55% ${lightness}% / ${alpha})`;
