// Sigma's part: the nodes and edges, and the camera.
// The level of detail follows `unit`, the pixels between two neighbouring nodes.

const DETAIL = 12; // the unit from which nodes are named, and no longer only regions
const ROOMY = 45; // from which every node may have a label
const READING = 85; // at which most labels have room
const CLOSEST = 260;
const ALL_EDGES = 600; // with more edges than this, those between regions are drawn as one tie each
const GLIDE = matchMedia("(prefers-reduced-motion: reduce)").matches ? 1 : 450; // milliseconds

const ramp = (value, from, to) => Math.min(Math.max((value - from) / (to - from), 0), 1);
const pixelsOfSize = (unit) => Math.min(0.55 * unit, 1.25 * unit ** 0.42);

function boundsOf(things) {
  const bounds = { x: [Infinity, -Infinity], y: [Infinity, -Infinity] };
  for (const thing of things) {
    for (const [axis, [low, high]] of Object.entries(bounds)) {
      const reach = thing.radius ?? 0;
      bounds[axis] = [Math.min(low, thing[axis] - reach), Math.max(high, thing[axis] + reach)];
    }
  }
  return bounds;
}

class Picture {
  constructor(container) {
    const graph = new Graph({ multi: true });
    for (const { number, x, y, size, colour } of nodes) {
      graph.addNode(number, { x, y, size, color: colour });
    }
    this.bundled = edges.length > ALL_EDGES;
    for (const { tail, head } of edges) {
      if (this.bundled && tail.region !== head.region) continue;
      graph.addEdge(tail.number, head.number, { size: 0.16, color: EDGE });
    }
    this.sigma = new Sigma(graph, container, {
      allowInvalidContainer: true,
      renderLabels: false, // Sigma's own can overlap; labels.js places them
      hoverRenderer: () => {},
      stagePadding: 0,
    });
    this.camera = this.sigma.getCamera();
    this.bounds = boundsOf(regions);
    const [width, height] = Object.values(this.bounds).map(([low, high]) => high - low);
    this.span = Math.max(width, height); // the length that Sigma's camera calls 1
    this.sigma.setCustomBBox(this.bounds);
    this.sigma.setSetting("zoomToSizeRatioFunction", (ratio) => {
      return 1 / pixelsOfSize(this.unitAt(ratio));
    });
    this.sigma.refresh();
  }

  unitAt(ratio) {
    const cameraState = { x: 0.5, y: 0.5, angle: 0, ratio };
    const at = (x) => this.sigma.framedGraphToViewport({ x, y: 0 }, { cameraState }).x;
    return (at(1) - at(0)) / this.span;
  }

  // Where things are on the screen in this frame.
  view() {
    const origin = this.sigma.graphToViewport({ x: 0, y: 0 });
    const east = this.sigma.graphToViewport({ x: 1, y: 0 });
    const [cos, sin] = [east.x - origin.x, east.y - origin.y]; // two fingers can turn the camera
    const unit = Math.hypot(cos, sin);
    const { width, height } = this.sigma.getDimensions();
    const size = pixelsOfSize(unit);
    const at = ({ x, y }) => ({ x: origin.x + x * cos + y * sin, y: origin.y + x * sin - y * cos });
    const sees = (thing) => {
      const [{ x, y }, reach] = [at(thing), (thing.radius ?? 0.2) * unit];
      return x > -reach && x < width + reach && y > -reach && y < height + reach;
    };
    const radius = (node) => node.size * size;
    return { unit, width, height, at, sees, radius, detailed: unit >= DETAIL };
  }

  // By the canvases' opacity, since recolouring would upload every node again.
  fade(view, strength) {
    const canvases = this.sigma.getCanvases();
    canvases.nodes.style.opacity = strength;
    canvases.edges.style.opacity = strength * (0.25 + 0.75 * ramp(view.unit, 3, 60));
  }

  // Brings nodes or regions into view, no closer than `closest`.
  frame(things, { closest = READING, margin = 110, glide = true } = {}) {
    const { x, y } = boundsOf(things);
    const { width, height } = this.sigma.getDimensions();
    const fit = ([low, high], room) => Math.max(room - 2 * margin, room / 2) / (high - low);
    const unit = Math.min(fit(x, width), fit(y, height), closest);
    const middle = ([low, high]) => (low + high) / 2;
    const state = {
      x: 0.5 + (middle(x) - middle(this.bounds.x)) / this.span,
      y: 0.5 + (middle(y) - middle(this.bounds.y)) / this.span,
      ratio: this.unitAt(1) / unit,
      angle: 0,
    };
    if (glide) this.camera.animate(state, { duration: GLIDE });
    else this.camera.setState(state);
  }

  overview(glide = true) {
    this.frame(regions, { closest: 130, margin: 34, glide });
  }

  // Stops the wheel where there is nothing more to see.
  limitZoom() {
    this.camera.minRatio = this.unitAt(1) / CLOSEST;
    this.camera.maxRatio = Math.max(2.5, this.unitAt(1) / READING);
  }

  zoom(factor) {
    const ratio = this.camera.getBoundedRatio(this.camera.ratio / factor);
    this.camera.animate({ ratio }, { duration: GLIDE / 2 });
  }
}
