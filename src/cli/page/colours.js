// The ways to colour the graph. Each has a legend, and gives a node its entry. All fills carry dark text.

const BLUE = "#8fb8f5";
const GREEN = "#8fd6b0";
const YELLOW = "#f6dc7d";
const ORANGE = "#f5b26b";
const RED = "#f08579";
const VIOLET = "#c3a8ee";
const GREY = "#d5dae2";

const entry = (label, colour) => ({label, colour});
const NO_LAYER = entry("folded or fused away", GREY);

function byPrecision() {
  const [int8, wide, float, other] = [
    entry("int8", BLUE),
    entry("16-bit", VIOLET),
    entry("float", ORANGE),
    entry("other", GREEN),
  ];
  const entryOf = ({layer}) => {
    if (layer === undefined) return NO_LAYER;
    if (/^(u?int8|a8)/.test(layer.precision)) return int8;
    if (layer.precision.startsWith("a16")) return wide;
    return layer.precision.includes("float") ? float : other;
  };
  return {name: "Precision", legend: [int8, wide, float, other, NO_LAYER], entryOf};
}

function byDevice() {
  const legend = [entry("VTA", GREEN), entry("fabric", GREEN), entry("CPU", ORANGE), NO_LAYER];
  return {name: "Device", legend, entryOf: ({layer}) => legend.find(({label}) => label === layer?.device) ?? NO_LAYER};
}

/** Each step is a label, a colour, and the value below which it holds. */
function bySteps(name, steps, valueOf) {
  const unknown = entry("not measured", GREY);
  const legend = steps.map(([label, colour, below]) => ({label, colour, below}));
  const entryOf = ({layer}) => legend.find(({below}) => layer !== undefined && valueOf(layer) < below) ?? unknown;
  return {name, legend: [...legend, unknown], entryOf};
}

function byError() {
  const steps = [
    ["under 20 dB", RED, 20],
    ["20 to 30 dB", ORANGE, 30],
    ["30 to 40 dB", YELLOW, 40],
    ["40 dB or more", GREEN, Infinity],
  ];
  return bySteps("Error", steps, (layer) => layer.localDb ?? layer.totalDb);
}

/** A fabric has cycles and no times. */
const costOf = (layer) => layer.ms ?? layer.cycles;

function byTime(layers) {
  const slowest = largest(layers.map((layer) => costOf(layer) ?? 0));
  const steps = [
    ["under a tenth of the slowest", GREEN, 0.1],
    ["under a third", YELLOW, 1 / 3],
    ["under two thirds", ORANGE, 2 / 3],
    ["the slowest", RED, Infinity],
  ];
  return bySteps("Time", steps, (layer) => costOf(layer) / slowest);
}

function byObstacle() {
  const [stays, obstacle, warning, fine] = [
    entry("stays on the host", RED),
    entry("obstacle", ORANGE),
    entry("warning", YELLOW),
    entry("fine", GREY),
  ];
  const entryOf = ({findings}) => {
    if (findings.some((finding) => finding.stays_on_host)) return stays;
    if (findings.some((finding) => finding.severity === "obstacle")) return obstacle;
    return findings.length > 0 ? warning : fine;
  };
  return {name: "Obstacles", legend: [stays, obstacle, warning, fine], entryOf};
}

/** Those that the data allows, the most telling first. */
function listModes(data, layers) {
  if (data.check) return [byObstacle()];
  const modes = data.vta || data.fabric ? [byDevice(), byPrecision()] : [byPrecision(), byDevice()];
  if (data.errors?.layers.length > 0) modes.splice(data.ranges ? modes.length : 0, 0, byError());
  if (layers.some((layer) => costOf(layer) > 0)) modes.push(byTime(layers));
  return modes;
}
