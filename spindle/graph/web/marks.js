// What is painted under and over Sigma's canvases: regions, energy, and whatever is in focus.
// A focus is {nodes, edges, hits, chosen}; the rest of the picture steps back for it.

const TURN = 2 * Math.PI;
const MOST_STRONG = 14; // nodes in a focus; more get plain labels
const MOST_RINGED = 400; // more are bare dots, which labels may cover
const TIES_EACH = 1; // strongest ties drawn for each region
const BOWS = [0.1, -0.1, 0.2, -0.2]; // of a walked edge's length, in order of preference
const CLEAR = 0.6; // units between a walked edge and a node that it only passes

const strongestTies = (() => {
  const counts = regions.map(() => 0);
  const ties = [...scene.ties].sort((a, b) => b[2] - a[2]);
  return ties.filter(([one, other]) => Math.min(counts[one]++, counts[other]++) < TIES_EACH);
})();

function cleared(canvas, { width, height }) {
  canvas.width = width * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = canvas.getContext("2d");
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

function disc(context, { x, y }, radius, colour) {
  context.fillStyle = colour;
  context.beginPath();
  context.arc(x, y, radius, 0, TURN);
  context.fill();
}

function ring(context, { x, y }, radius, colour, width, share = 1) {
  Object.assign(context, { strokeStyle: colour, lineWidth: width });
  context.beginPath();
  context.arc(x, y, radius, -TURN / 4, TURN * (share - 1 / 4));
  context.stroke();
}

function line(context, from, to, colour, width) {
  Object.assign(context, { strokeStyle: colour, lineWidth: width, lineCap: "round" });
  context.beginPath();
  context.moveTo(from.x, from.y);
  context.lineTo(to.x, to.y);
  context.stroke();
}

function paintGround(context, view, bundled) {
  context.globalAlpha = 1 - ramp(view.unit, DETAIL / 2, 2 * DETAIL);
  for (const [one, other, weight] of bundled && context.globalAlpha ? strongestTies : []) {
    const width = 0.7 + 3 * (weight / strongestTies[0][2]);
    line(context, view.at(regions[one]), view.at(regions[other]), `${EDGE}70`, width);
  }
  context.globalAlpha = 1;
  for (const region of regions.filter(view.sees)) {
    const [centre, radius] = [view.at(region), region.radius * view.unit];
    disc(context, centre, radius, NIGHT);
    disc(context, centre, radius, tint(region, 55, view.detailed ? 0.075 : 0.16));
    ring(context, centre, radius, tint(region, 65, view.detailed ? 0.22 : 0.45), 1);
  }
}

function paintEnergy(context, node, centre, radius) {
  if (node.share === null) return;
  ring(context, centre, radius + 3, `${KIND_COLOURS[node.kind]}30`, 1.6);
  const colour = isPast(node) ? node.colour : KIND_COLOURS[node.kind];
  ring(context, centre, radius + 3, colour, 1.6, node.share);
}

// A point on an edge, which may bow.
function along(view, edge, share, bow = edge.bow ?? 0) {
  const { tail, head } = edge;
  const [from, to] = [view.at(tail), view.at(head)];
  const [dx, dy, off] = [to.x - from.x, to.y - from.y, 4 * bow * share * (1 - share)];
  return { x: from.x + dx * share + dy * off, y: from.y + dy * share - dx * off };
}

// A walked edge bows away from the other lit nodes, or it would seem to stop at them.
for (const edge of hits.flatMap((hit) => hit.walked)) {
  const plane = { at: ({ x, y }) => ({ x, y: -y }) }; // y runs down, as on the screen
  const lit = hits.flatMap((hit) => hit.nodes);
  const passed = lit.filter((node) => node !== edge.tail && node !== edge.head).map(plane.at);
  const clearances = BOWS.map((bow) => {
    const points = Array.from({ length: 39 }, (_, at) => along(plane, edge, (at + 1) / 40, bow));
    const gaps = points.flatMap((a) => passed.map((b) => Math.hypot(a.x - b.x, a.y - b.y)));
    return Math.min(CLEAR, ...gaps);
  });
  edge.bow = BOWS[clearances.indexOf(Math.max(...clearances))];
}

function paintWalk(context, view, edge, clearance) {
  const [from, bend, to] = [0, 0.5, 1].map((share) => along(view, edge, share, 2 * edge.bow));
  const curve = new Path2D(`M${from.x} ${from.y} Q${bend.x} ${bend.y} ${to.x} ${to.y}`);
  for (const [strokeStyle, lineWidth] of [[`${LIT}22`, 9], [LIT, 2]]) {
    Object.assign(context, { strokeStyle, lineWidth }).stroke(curve);
  }
  const length = Math.hypot(to.x - from.x, to.y - from.y);
  if (length < 2 * clearance + 8) return;
  const [tip, base] = [0, 10].map((back) => along(view, edge, 1 - (clearance + back) / length));
  context.save();
  context.translate(tip.x, tip.y);
  context.rotate(Math.atan2(tip.y - base.y, tip.x - base.x));
  context.fillStyle = LIT;
  context.fill(new Path2D("M1 0 L-10 5 L-10 -5 Z"));
  context.restore();
}

function paintFocus(context, view, focus, labels) {
  const few = focus.nodes.length <= MOST_STRONG;
  const ranks = new Map(focus.hits.map((hit) => [hit.node, hit.rank]));
  const crowd = focus.nodes.length > MOST_RINGED;
  const dot = crowd ? 1.5 : 3.2;
  const least = (node) => (ranks.has(node) ? 9 : node === focus.chosen ? 7 : few ? 4.5 : dot);
  const radius = (node) => Math.max(view.radius(node), least(node));
  const reach = (node) => radius(node) + (node.share !== null || least(node) > 5 ? 5 : 1);
  const walked = focus.hits.flatMap((hit) => hit.walked);
  for (const { tail, head } of focus.edges) {
    line(context, view.at(tail), view.at(head), few ? "#b9c6e4b0" : "#b9c6e460", few ? 1.4 : 1);
  }
  for (const edge of walked) paintWalk(context, view, edge, reach(edge.head));
  const seen = focus.nodes.filter(view.sees);
  for (const node of seen.toReversed()) {
    const centre = view.at(node);
    if (ranks.has(node)) disc(context, centre, radius(node) + 11, `${LIT}24`);
    if (least(node) > 5) disc(context, centre, reach(node), NIGHT);
    disc(context, centre, radius(node), ranks.has(node) ? KIND_COLOURS[node.kind] : node.colour);
    if (!crowd && !view.detailed) ring(context, centre, radius(node), TEXT, 1);
    if (radius(node) > 3) paintEnergy(context, node, centre, radius(node));
    if (least(node) > 5) ring(context, centre, reach(node) + 1, ranks.has(node) ? LIT : TEXT, 1.6);
    if (ranks.has(node)) {
      Object.assign(context, { font: `700 12px ${FAMILY}`, fillStyle: NIGHT });
      Object.assign(context, { textAlign: "center", textBaseline: "middle" });
      context.fillText(ranks.get(node), centre.x, centre.y + 1);
    }
    if (!crowd || view.detailed) labels.reserveDisc(centre, reach(node), !few);
  }
  // Labels keep off the lit lines where they can.
  for (const edge of walked) {
    for (let share = 0; share < 1; share += 0.05) {
      labels.reserveDisc(along(view, edge, share), 3, true);
    }
  }
  const strong = seen.filter((node) => few || least(node) > 5);
  for (const node of strong) {
    labels.node(node, reach(node), { strong: true, colour: ranks.has(node) ? LIT : TEXT });
  }
  for (const edge of few ? [...walked, ...focus.edges] : walked) {
    nameRelation(view, edge, walked.includes(edge), labels);
  }
  if (!few) labels.nodes(seen.filter((node) => !strong.includes(node)), reach, TEXT);
}

function nameRelation(view, edge, isWalked, labels) {
  const { tail, head, relation } = edge;
  if (labels.placed.some((label) => label.edge?.tail === tail && label.edge.head === head)) return;
  if (Math.hypot(head.x - tail.x, head.y - tail.y) * view.unit < 85) return;
  const spot = (share) => Object.values(along(view, edge, share));
  const spots = () => [0.5, 0.4, 0.6].map(spot);
  const text = { text: shortened(relation, 24), size: 10, colour: isWalked ? LIT : QUIET };
  if (labels.put([text], spots, { insist: true, plate: true })) labels.placed.at(-1).edge = edge;
}

// Returns the labels, which can be clicked.
function paintFrame(picture, focus, hovered) {
  const view = picture.view();
  const strength = !focus ? 1 : view.detailed ? 0.6 : 0.3;
  picture.fade(view, strength);
  paintGround(cleared(byId("ground"), view), view, picture.bundled);
  const context = cleared(byId("marks"), view);
  const labels = new Labels(context, view);
  const { offsetLeft: x, offsetTop: y, offsetWidth: width, offsetHeight: height } = byId("zoom");
  labels.reserve({ x, y, width, height });

  const inFocus = new Set(focus?.nodes);
  const others = view.detailed ? byImportance.filter((n) => view.sees(n) && !inFocus.has(n)) : [];
  const reach = (node) => view.radius(node) + (node.share === null ? 0 : 4);
  context.globalAlpha = strength;
  for (const node of others) {
    paintEnergy(context, node, view.at(node), view.radius(node));
    // Where nodes are dense, no label could keep clear of the small ones.
    if (view.unit >= ROOMY || node.size > 0.85) {
      labels.reserveDisc(view.at(node), reach(node), true);
    }
  }
  context.globalAlpha = 1;
  if (focus) paintFocus(context, view, focus, labels);
  for (const node of view.unit >= ROOMY ? others : []) {
    if (node.kind !== "concept") labels.reserveDisc(view.at(node), reach(node) - 1, false);
  }
  const touched = new Set(focus ? focus.nodes.map((node) => node.region) : regions);
  const seen = regions.filter(view.sees).sort((a, b) => touched.has(b) - touched.has(a));
  for (const region of seen) labels.region(region, touched.has(region) ? 1 : 0.5);
  labels.nodes(others, reach, focus ? "#8896b3" : undefined);
  if (hovered?.kind) {
    ring(context, view.at(hovered), reach(hovered) + 3, TEXT, 1.5);
    if (!labels.placed.some((label) => label.owner === hovered)) {
      new Labels(context, view).node(hovered, reach(hovered) + 3, { strong: true });
    }
  }
  return labels;
}
