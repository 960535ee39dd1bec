// Places the nodes in rows from top to bottom, in time nearly linear in their number.

const NODE_WIDTH = 168;
const NODE_HEIGHT = 34;
const COLUMN = NODE_WIDTH + 22;
const ROW = NODE_HEIGHT + 16;

/** Each node lies below all that it reads. One that follows from weights alone lies just above its first reader. */
function assignRows(nodes) {
  for (const node of nodes) {
    const live = node.inputs.map((index) => nodes[index]).filter((input) => input.isLive);
    node.isLive = node.kind !== "node" || live.length > 0;
    node.row = largest([-1, ...live.map((input) => input.row)]) + 1;
    node.readers = [];
    node.inputs.forEach((index) => nodes[index].readers.push(node));
  }
  for (const node of [...nodes].reverse()) {
    const floats = !node.isLive || node.kind === "input";
    if (floats && node.readers.length > 0) node.row = smallest(node.readers.map((reader) => reader.row)) - 1;
  }
  const rows = [];
  const top = smallest(nodes.map((node) => node.row));
  for (const node of nodes) {
    node.row -= top;
    (rows[node.row] ??= []).push(node);
  }
  return rows;
}

/** Moves the nodes of a row apart, and leaves each crowd centred on where its members wish to be. */
function spread(row) {
  const crowds = [];
  for (const node of row.sort((a, b) => a.x - b.x)) {
    let crowd = {nodes: [node], left: node.x};
    while (crowds.length > 0 && crowds.at(-1).left + crowds.at(-1).nodes.length * COLUMN > crowd.left) {
      const [earlier, later] = [crowds.pop(), crowd];
      const [first, second] = [earlier.nodes.length, later.nodes.length];
      earlier.left = (earlier.left * first + (later.left - first * COLUMN) * second) / (first + second);
      later.nodes.forEach((member) => earlier.nodes.push(member));
      crowd = earlier;
    }
    crowds.push(crowd);
  }
  for (const {nodes, left} of crowds) {
    nodes.forEach((node, index) => (node.x = left + index * COLUMN));
  }
}

/** Gives each node the x and y of its centre. */
function layOut(nodes) {
  const rows = assignRows(nodes);
  const mean = (others) => others.reduce((sum, other) => sum + other.x, 0) / others.length;
  const liveInputs = (node) => node.inputs.map((index) => nodes[index]).filter((input) => input.isPlaced);
  rows.forEach((row) => {
    const fed = row.filter((node) => liveInputs(node).length > 0);
    fed.forEach((node) => (node.x = mean(liveInputs(node))));
    spread(fed);
    // Those without inputs go beside the rest, and do not pull their readers aside.
    const right = fed.length > 0 ? fed.at(-1).x + COLUMN : 0;
    const unfed = row.filter((node) => liveInputs(node).length === 0);
    unfed.sort((a, b) => b.isLive - a.isLive).forEach((node, index) => (node.x = right + index * COLUMN));
    for (const node of row) {
      node.y = node.row * ROW;
      node.isPlaced = node.isLive;
    }
  });
}
