// What scene.py wrote, with its numbers turned into the nodes and regions that they stand for.

const byId = (id) => document.getElementById(id);
const scene = JSON.parse(byId("scene").textContent);
const { nodes, regions, hits } = scene;

for (const region of regions) region.nodes = [];
nodes.forEach((node, number) => {
  Object.assign(node, { number, links: [], region: regions[node.region] });
  node.text ??= node.label;
  node.status ??= "active";
  node.share = node.energy ? Math.min(node.energy[0] / node.energy[1], 1) : null;
});

const edges = scene.edges.map(([tail, relation, head]) => ({
  tail: nodes[tail],
  head: nodes[head],
  relation: scene.relations[relation],
}));
for (const edge of edges) {
  edge.tail.links.push({ edge, node: edge.head, backward: false });
  edge.head.links.push({ edge, node: edge.tail, backward: true });
}

// The overview's own kinds are named first, then what ties the most together.
const HEAD_START = { summary: 12, fact: 6, decision: 6, milestone: 6, task: 6, concept: 0 };
for (const node of nodes) {
  node.importance = node.links.length + (HEAD_START[node.kind] ?? 2);
  const grown = Math.log2(1 + node.links.length);
  node.size = Math.min(node.kind === "concept" ? 0.35 + 0.22 * grown : 0.85 + 0.08 * grown, 1.7);
}
const byImportance = [...nodes].sort((a, b) => b.importance - a.importance);
for (const node of byImportance) node.region.nodes.push(node);

hits.forEach((hit, place) => {
  hit.rank = place + 1;
  hit.node = nodes[hit.node];
  for (const step of hit.path) step.node = nodes[step.node];
  hit.nodes = [hit.node, ...hit.path.map((step) => step.node)];
  hit.walked = hit.path.slice(1).map((step, before) => ({
    tail: hit.path[before].node, // as activation went, whichever way the edge points
    head: step.node,
    relation: step.relation,
  }));
});
