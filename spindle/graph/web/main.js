// What the page shows now, and how clicks and keys change that.

const NEAR = 7; // pixels by which a click may miss a node

const focusOn = (nodes, more) => ({ nodes: [...new Set(nodes)], edges: [], hits: [], ...more });
const pathNodes = [...hits.map((hit) => hit.node), ...hits.flatMap((hit) => hit.nodes)];

const state = { screens: [], hovered: null, labels: null }; // the last screen is the one shown
const picture = openPicture();

function openPicture() {
  const probe = document.createElement("canvas");
  if (probe.getContext("webgl2") ?? probe.getContext("webgl")) return new Picture(byId("graph"));
  byId("fault").hidden = false;
  byId("zoom").hidden = true;
  return null;
}

function repaint() {
  if (picture) state.labels = paintFrame(picture, state.screens.at(-1).focus, state.hovered);
}

// Stacks a screen on the first `depth` of those before it. With none, it only goes back to them.
function show(screen, depth = state.screens.length) {
  state.screens = [...state.screens.slice(0, depth), ...(screen ? [screen] : [])];
  const { panel, typed } = state.screens.at(-1);
  const back = state.screens.length > 1 && button("back", go.back, "‹ Back");
  byId("panel").replaceChildren(...[back, ...panel].filter(Boolean));
  byId("panel").scrollTop = 0;
  if (!screen) byId("search").value = typed ?? "";
  repaint();
}

const go = {
  home: () => show(null, 1),
  back: () => show(null, Math.max(state.screens.length - 1, 1)),
  node(node, { move = true } = {}) {
    const around = node.links.map((link) => link.node).sort((a, b) => b.importance - a.importance);
    const edges = node.links.map((link) => link.edge);
    const hit = hits.find((each) => each.node === node);
    const focus = focusOn([node, ...around], { edges, chosen: node });
    show({ panel: nodePanel(node, hit, go), focus });
    if (move) picture?.frame([node], { closest: Math.max(READING, picture.view().unit) });
  },
  hit(hit) {
    show({ panel: nodePanel(hit.node, hit, go), focus: focusOn(hit.nodes, { hits: [hit] }) });
    picture?.frame(hit.nodes, { closest: 130 });
  },
  region(region) {
    show({ panel: listPanel(region.name, region.nodes, go), focus: null }, 1);
    picture?.frame([region], { closest: 160, margin: 30 });
  },
  kind(kind, members) {
    const panel = listPanel(`${kind}: ${figure(members.length)}`, members, go);
    show({ panel, focus: focusOn(members) }, 1);
  },
  search(typed) {
    if (!typed.trim()) return go.home();
    const found = search(typed);
    const panel = listPanel(counted(found.length, "match", "matches"), found, go);
    show({ panel, focus: focusOn(found), typed }, 1);
  },
};

// The node or region that a point on the screen means.
function thingAt(point) {
  const view = picture.view();
  const away = (thing) => Math.hypot(view.at(thing).x - point.x, view.at(thing).y - point.y);
  const region = regions.find((each) => away(each) < each.radius * view.unit);
  const pickable = view.detailed ? region?.nodes : state.screens.at(-1).focus?.nodes;
  const near = (pickable ?? []).filter((node) => away(node) < view.radius(node) + NEAR);
  const [nearest] = near.sort((a, b) => away(a) - away(b));
  return nearest ?? state.labels.at(point) ?? (view.detailed ? null : region) ?? null;
}

function pick(point) {
  const thing = thingAt(point);
  if (!thing) go.home();
  else if (thing.kind) go.node(thing, { move: !picture.view().detailed });
  else go.region(thing);
}

function hover(point) {
  const thing = point && thingAt(point);
  if (thing === state.hovered) return;
  state.hovered = thing;
  byId("graph").classList.toggle("pointing", Boolean(thing));
  repaint();
}

// Sigma's own events are for the mouse alone, and know nothing of labels and regions.
function listenToPointer(element) {
  const pointOf = (event) => ({ x: event.offsetX, y: event.offsetY });
  let pressed = null;
  element.onpointerdown = (event) => (pressed = event.isPrimary && !event.button && pointOf(event));
  element.onpointerup = (event) => {
    const { x, y } = pointOf(event);
    if (pressed && Math.hypot(x - pressed.x, y - pressed.y) < 5) pick({ x, y });
    pressed = null;
  };
  element.onpointermove = (event) => hover(event.buttons ? null : pointOf(event));
  element.onpointerleave = () => hover(null);
}

function listenToKeys() {
  const field = byId("search");
  field.oninput = () => go.search(field.value);
  document.onkeydown = (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    const press = (selector) => () => document.querySelector(selector)?.click();
    const typing = { Enter: press("#panel .node") };
    const looking = {
      "/": () => field.focus(),
      "+": press("#zoom-in"),
      "=": press("#zoom-in"),
      "-": press("#zoom-out"),
      0: press("#overview"),
    };
    const action = { Escape: go.home, ...(event.target === field ? typing : looking) }[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  };
}

fillFrame(go);
show({ panel: homePanel(go), focus: hits.length ? focusOn(pathNodes, { hits }) : null });
listenToKeys();
if (picture) {
  byId("zoom-in").onclick = () => picture.zoom(2);
  byId("zoom-out").onclick = () => picture.zoom(1 / 2);
  byId("overview").onclick = () => picture.overview();
  listenToPointer(byId("graph"));
  picture.sigma.on("afterRender", () => (picture.limitZoom(), repaint()));
  picture.sigma.refresh(); // the legend has taken its room since
  picture.overview(false);
  // On the overview of a large scope, a path would be a few pixels long.
  if (hits.length && picture.unitAt(picture.camera.ratio) < READING / 2) {
    picture.frame(pathNodes, { glide: false });
  }
}
