// Text on the picture. Labels are offered in order of importance, and one is drawn only where it
// touches nothing that is already there.

const FAMILY = getComputedStyle(document.body).fontFamily;
const CELL = 64; // pixels, of the grid that finds a box's neighbours
const MOST_NAMED = 220; // nodes in one frame; more is noise

function shortened(text, most) {
  const letters = [...text];
  return letters.length <= most ? text : `${letters.slice(0, most - 1).join("").trimEnd()}…`;
}

// Two lines fit between nodes where one long line would not.
function wrapped(text, most) {
  const cut = text.length > most ? text.lastIndexOf(" ", most) : -1;
  if (cut < most / 3) return [shortened(text, most + 4)];
  return [text.slice(0, cut), shortened(text.slice(cut + 1), most)];
}

class Labels {
  constructor(context, view) {
    Object.assign(this, { context, view, placed: [], cells: new Map() });
  }

  *cellsOf({ x, y, width, height }) {
    for (let column = Math.floor(x / CELL); column * CELL <= x + width; column++) {
      for (let row = Math.floor(y / CELL); row * CELL <= y + height; row++) {
        yield column * 4096 + row;
      }
    }
  }

  // A `soft` box gives way to a label that insists.
  reserve(box, soft = false) {
    for (const cell of this.cellsOf(box)) {
      if (!this.cells.has(cell)) this.cells.set(cell, []);
      this.cells.get(cell).push({ ...box, soft });
    }
  }

  reserveDisc({ x, y }, radius, soft) {
    this.reserve({ x: x - radius, y: y - radius, width: 2 * radius, height: 2 * radius }, soft);
  }

  isFree(box, air, insist) {
    const { width, height } = this.view;
    if (box.x < 2 || box.y < 2 || box.x + box.width > width || box.y + box.height > height) {
      return false;
    }
    const aired = { x: box.x - air, y: box.y - air };
    Object.assign(aired, { width: box.width + 2 * air, height: box.height + 2 * air });
    const meet = (a, b) =>
      a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
    for (const cell of this.cellsOf(aired)) {
      for (const other of this.cells.get(cell) ?? []) {
        if (other.soft ? !insist && meet(box, other) : meet(aired, other)) return false;
      }
    }
    return true;
  }

  // `lines` are {text, size, weight, colour}. `spots` gives, for the label's width and height, the
  // centres to try. `air` is the room that it wants around it.
  put(lines, spots, { owner = null, air = 1, insist = false, plate = false, border } = {}) {
    const { context } = this;
    const use = ({ size, weight = 400 }) => (context.font = `${weight} ${size}px ${FAMILY}`);
    const widths = lines.map((line) => (use(line), context.measureText(line.text).width));
    const width = Math.max(...widths) + (border ? 18 : plate ? 10 : 2);
    const height = lines.reduce((sum, line) => sum + line.size + 2, plate ? 4 : 0);
    const boxes = spots(width, height).map(([x, y]) => {
      return { x: x - width / 2, y: y - height / 2, width, height };
    });
    let box = boxes.find((each) => this.isFree(each, air, false));
    if (insist) box ??= boxes.find((each) => this.isFree(each, air, true));
    if (!box) return false;
    this.reserve(box);
    this.placed.push({ ...box, owner, text: lines.map((line) => line.text).join(" ") });
    if (plate) {
      context.fillStyle = border ? NIGHT : `${NIGHT}d8`;
      context.beginPath();
      context.roundRect(box.x, box.y, width, height, border ? height / 2 : 5);
      context.fill();
      if (border) Object.assign(context, { strokeStyle: border, lineWidth: 1 }).stroke();
    }
    Object.assign(context, { textAlign: "center", textBaseline: "middle", lineJoin: "round" });
    Object.assign(context, { lineWidth: 3, strokeStyle: `${NIGHT}c0` });
    let top = box.y + (plate ? 3 : 1);
    for (const line of lines) {
      use(line);
      context.fillStyle = line.colour;
      const at = [line.text, box.x + width / 2, top + line.size / 2 + 0.5];
      if (!plate) context.strokeText(...at);
      context.fillText(...at);
      top += line.size + 2;
    }
    return true;
  }

  node(node, reach, { colour, strong = false, insist = strong } = {}) {
    const { x, y } = this.view.at(node);
    const minor = node.kind === "concept" || isPast(node);
    const style = {
      size: strong ? 13 : minor ? 11 : 12,
      weight: strong ? 600 : 400,
      colour: colour ?? (minor && !strong ? QUIET : TEXT),
    };
    const spots = (width, height) => {
      const [across, down] = [reach + 3 + width / 2, reach + 3 + height / 2];
      const sides = [[0, down], [0, -down], [across, 0], [-across, 0]];
      const aside = Math.max(width / 2 - reach, 0);
      const corners = [[aside, down], [-aside, down], [aside, -down], [-aside, -down]];
      return [...sides, ...(insist ? corners : [])].map(([dx, dy]) => [x + dx, y + dy]);
    };
    const lines = wrapped(node.label, this.view.unit > 150 ? 30 : 19);
    const options = { owner: node, insist, plate: strong };
    return this.put(lines.map((text) => ({ text, ...style })), spots, options);
  }

  // From afar a name stands on its region. Closer, it moves to the rim and leaves the nodes clear.
  region(region, alpha) {
    const { x, y } = this.view.at(region);
    const radius = region.radius * this.view.unit;
    const name = { colour: tint(region, 84, alpha), weight: 600 };
    if (this.view.detailed) {
      const spots = () => [-1, 1].map((side) => [x, y + side * radius]);
      const line = { ...name, text: region.name, size: 13 };
      const border = tint(region, 65, 0.4);
      return this.put([line], spots, { owner: region, plate: true, insist: true, border });
    }
    const size = Math.round(11 + 6 * ramp(radius, 25, 150));
    const lines = wrapped(region.name, 13).map((text) => ({ ...name, text, size }));
    const also = region.also.slice(0, radius > 90 ? 2 : radius > 44 ? 1 : 0).map((text) => {
      const style = { size: radius > 70 ? 11 : 10, colour: tint(region, 76, alpha) };
      return { text: shortened(text, Math.round(radius / 3)), ...style };
    });
    const spots = () => [0, -0.4, 0.4, -0.8, 0.8].map((shift) => [x, y + shift * radius]);
    const options = { owner: region, air: 2, plate: true };
    const brief = wrapped(region.name, 10).map((text) => ({ ...name, text, size: 10 }));
    const forms = [[...lines, ...also], lines, brief];
    return forms.some((form) => this.put(form, spots, options));
  }

  // The farther away, the more air each label wants, so that only the main ones are named.
  nodes(candidates, reachOf, colour) {
    const air = 18 * (1 - ramp(this.view.unit, DETAIL, ROOMY));
    let named = 0;
    for (const node of candidates.slice(0, 4 * MOST_NAMED)) {
      if (air > 9 && node.size < 0.6) continue; // among so many dots, whose label would it be?
      const options = { colour, insist: !air && node.kind !== "concept" };
      const { x, y } = this.view.at(node);
      const around = { x: x - air, y: y - air, width: 2 * air, height: 2 * air };
      if (air && !this.isFree(around, air, true)) continue;
      if (this.node(node, reachOf(node), options) && ++named >= MOST_NAMED) break;
    }
  }

  at({ x, y }) {
    const covers = (box) =>
      x > box.x && x < box.x + box.width && y > box.y && y < box.y + box.height;
    return this.placed.find(covers)?.owner;
  }
}
