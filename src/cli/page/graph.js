// The graph on a canvas. Only what is in view is drawn, and labels only where they can be read.

const LEAST_ZOOM_FOR_LABELS = 0.45;
const MOST_ZOOM = 2;
const LABEL_COLOUR = "#1b2330";

class GraphView {
  constructor(nodes, onSelect) {
    this.nodes = nodes;
    this.onSelect = onSelect;
    this.canvas = find("#canvas");
    this.overview = find("#overview");
    this.matches = new Set();
    layOut(nodes);
    this.left = smallest(nodes.map((node) => node.x)) - COLUMN;
    this.right = largest(nodes.map((node) => node.x)) + COLUMN;
    this.bottom = largest(nodes.map((node) => node.y)) + ROW;

    // A deep network as a whole is only a thread, so it opens at its start.
    this.fit();
    if (this.zoom < LEAST_ZOOM_FOR_LABELS) {
      this.zoom = 0.85;
      this.centre = {x: nodes[0].x, y: this.canvas.clientHeight / 2 / this.zoom - ROW};
    }
    this.listen();
  }

  fittingZoom() {
    const {clientWidth, clientHeight} = this.canvas;
    return Math.min(1, clientWidth / (this.right - this.left), clientHeight / (this.bottom + ROW));
  }

  fit() {
    this.zoom = this.fittingZoom();
    this.centre = {x: (this.left + this.right) / 2, y: (this.bottom - ROW) / 2};
    this.redraw();
  }

  zoomBy(factor, about = this.centre) {
    const zoom = Math.min(MOST_ZOOM, Math.max(this.fittingZoom(), this.zoom * factor));
    const kept = this.zoom / zoom;
    this.centre = {x: about.x + (this.centre.x - about.x) * kept, y: about.y + (this.centre.y - about.y) * kept};
    this.zoom = zoom;
    this.redraw();
  }

  moveBy(x, y) {
    this.centre.x = Math.min(this.right, Math.max(this.left, this.centre.x + x / this.zoom));
    this.centre.y = Math.min(this.bottom, Math.max(0, this.centre.y + y / this.zoom));
    this.redraw();
  }

  select(node) {
    this.selected = node;
    this.onSelect(node);
    this.redraw();
  }

  goTo(node) {
    this.centre = {x: node.x, y: node.y};
    this.zoom = Math.max(this.zoom, 0.85);
    this.select(node);
  }

  colourBy(mode) {
    this.nodes.forEach((node) => (node.colour = node.kind === "node" ? mode.entryOf(node).colour : "#fff"));
    this.redraw();
  }

  mark(nodes) {
    this.matches = new Set(nodes);
    this.redraw();
  }

  pointOf(event) {
    return {
      x: this.centre.x + (event.offsetX - this.canvas.clientWidth / 2) / this.zoom,
      y: this.centre.y + (event.offsetY - this.canvas.clientHeight / 2) / this.zoom,
    };
  }

  listen() {
    let dragged = 0;
    const on = (kind, handle) => this.canvas.addEventListener(kind, handle, {passive: false});
    let last;
    on("pointerdown", (event) => {
      [dragged, last] = [0, event];
      this.canvas.setPointerCapture(event.pointerId);
    });
    on("pointermove", (event) => {
      if (!this.canvas.hasPointerCapture(event.pointerId)) return;
      const [x, y] = [last.clientX - event.clientX, last.clientY - event.clientY];
      [dragged, last] = [dragged + Math.abs(x) + Math.abs(y), event];
      this.moveBy(x, y);
    });
    on("click", (event) => {
      const {x, y} = this.pointOf(event);
      const hit = this.nodes.find((node) => Math.abs(node.x - x) <= COLUMN / 2 && Math.abs(node.y - y) <= ROW / 2);
      if (hit !== undefined && dragged < 4) this.select(hit);
    });
    on("wheel", (event) => {
      const zooms = event.ctrlKey || event.metaKey;
      // Until it has been clicked, the wheel scrolls the page past it.
      if (!zooms && document.activeElement !== this.canvas) return;
      event.preventDefault();
      if (zooms) this.zoomBy(Math.exp(-event.deltaY / 300), this.pointOf(event));
      else this.moveBy(event.deltaX, event.deltaY);
    });
    on("keydown", (event) => {
      const step = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]}[event.key];
      if (step === undefined) return;
      event.preventDefault();
      this.moveBy(2 * ROW * step[0], 2 * ROW * step[1]);
    });
    const jump = (event) => {
      if (event.buttons === 0) return;
      const y = (event.offsetY / this.overview.clientHeight) * this.bottom;
      const nearest = this.nodes.reduce((a, b) => (Math.abs(b.y - y) < Math.abs(a.y - y) ? b : a));
      this.centre = {x: nearest.x, y};
      this.redraw();
    };
    this.overview.addEventListener("pointerdown", jump);
    this.overview.addEventListener("pointermove", jump);
    new ResizeObserver(() => this.redraw()).observe(this.canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.redraw());
  }

  redraw() {
    this.pending ??= requestAnimationFrame(() => {
      this.pending = undefined;
      this.draw();
    });
  }

  static cleared(canvas) {
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const pen = canvas.getContext("2d");
    pen.scale(devicePixelRatio, devicePixelRatio);
    return pen;
  }

  draw() {
    const theme = (name) => getComputedStyle(this.canvas).getPropertyValue(name);
    const colours = {edge: theme("--edge"), accent: theme("--accent"), text: theme("--text")};
    const pen = GraphView.cleared(this.canvas);
    const {clientWidth, clientHeight} = this.canvas;
    pen.translate(clientWidth / 2, clientHeight / 2);
    pen.scale(this.zoom, this.zoom);
    pen.translate(-this.centre.x, -this.centre.y);
    const reach = {x: clientWidth / 2 / this.zoom + COLUMN, y: clientHeight / 2 / this.zoom + ROW};
    this.drawEdges(pen, reach, colours);
    for (const node of this.nodes) {
      const isInView = Math.abs(node.x - this.centre.x) < reach.x && Math.abs(node.y - this.centre.y) < reach.y;
      if (isInView) this.drawNode(pen, node, colours);
    }
    this.drawOverview(reach, colours);
  }

  drawEdges(pen, reach, colours) {
    pen.lineWidth = Math.max(1.3, 0.5 / this.zoom);
    for (const to of this.nodes) {
      for (const from of to.inputs.map((index) => this.nodes[index])) {
        if (to.y < this.centre.y - reach.y || from.y > this.centre.y + reach.y) continue;
        const [start, end] = [from.y + NODE_HEIGHT / 2, to.y - NODE_HEIGHT / 2];
        pen.strokeStyle = from === this.selected || to === this.selected ? colours.accent : colours.edge;
        pen.beginPath();
        if (to.row - from.row > 1 && Math.abs(to.x - from.x) < COLUMN) {
          // A skip connection would hide behind the nodes that it passes, so it bows out to their left.
          const bow = Math.min(from.x, to.x) - NODE_WIDTH / 2 - Math.min(COLUMN, 16 * (to.row - from.row));
          pen.moveTo(from.x - NODE_WIDTH / 2, from.y);
          pen.bezierCurveTo(bow, from.y, bow, to.y, to.x - NODE_WIDTH / 2, to.y);
        } else {
          pen.moveTo(from.x, start);
          pen.bezierCurveTo(from.x, end, to.x, Math.max(start, end - ROW), to.x, end);
        }
        pen.stroke();
      }
    }
  }

  drawNode(pen, node, colours) {
    const width = Math.max(NODE_WIDTH, 4 / this.zoom);
    const box = [node.x - width / 2, node.y - NODE_HEIGHT / 2, width, Math.max(NODE_HEIGHT, 1 / this.zoom)];
    const isMarked = node === this.selected || this.matches.has(node);
    pen.fillStyle = node.colour;
    if (this.zoom < LEAST_ZOOM_FOR_LABELS && !isMarked) return pen.fillRect(...box);
    pen.beginPath();
    pen.roundRect(...box, node.kind === "node" ? 5 : NODE_HEIGHT / 2);
    pen.fill();
    pen.strokeStyle = node === this.selected ? colours.text : isMarked ? colours.accent : colours.edge;
    pen.lineWidth = isMarked ? 2.5 / this.zoom : 0.6;
    pen.stroke();
    if (this.zoom < LEAST_ZOOM_FOR_LABELS) return;
    // Exporters put what tells nodes apart at the end of their names.
    const tail = (text, most) => printable(text.length > most ? `\u2026${text.slice(1 - most)}` : text);
    pen.fillStyle = LABEL_COLOUR;
    pen.textAlign = "center";
    pen.font = "600 12px system-ui, sans-serif";
    pen.fillText(tail(node.op, 24), node.x, node.y - 2, NODE_WIDTH - 10);
    pen.font = "10px system-ui, sans-serif";
    pen.fillText(tail(node.name, 30), node.x, node.y + 11, NODE_WIDTH - 10);
  }

  drawOverview(reach, colours) {
    const pen = GraphView.cleared(this.overview);
    const {clientWidth, clientHeight} = this.overview;
    const scale = clientHeight / this.bottom;
    // Where many nodes share a pixel, the colours that warn are drawn last.
    const weight = (node) =>
      this.matches.has(node) ? 9 : [GREY, "#fff", GREEN, BLUE, VIOLET, YELLOW, ORANGE, RED].indexOf(node.colour);
    for (const node of [...this.nodes].sort((a, b) => weight(a) - weight(b))) {
      pen.fillStyle = this.matches.has(node) ? colours.text : node.colour;
      pen.fillRect(0, node.y * scale, clientWidth, Math.max(1, ROW * scale));
    }
    pen.strokeStyle = colours.text;
    pen.strokeRect(
      0.5,
      (this.centre.y - reach.y + ROW) * scale,
      clientWidth - 1,
      Math.max(3, 2 * (reach.y - ROW) * scale),
    );
  }
}
