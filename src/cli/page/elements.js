// Making elements and text. Strings only ever become text nodes, so a name from a model cannot become markup.

const find = (selector) => document.querySelector(selector);

/** Spells out control characters, and those that reorder text. */
function printable(text) {
  const harmful = /[\u0000-\u0009\u000b-\u001f\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g;
  return String(text).replace(harmful, (letter) => `\\u${letter.charCodeAt(0).toString(16).padStart(4, "0")}`);
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  for (const child of children.flat()) {
    if (child instanceof Node) element.append(child);
    else if (child !== undefined && child !== null) element.append(printable(child));
  }
  return element;
}

function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function reveal(selector) {
  const section = find(selector);
  section.hidden = false;
  return section;
}

/** A list of labels and values. Pairs without a value are left out. */
function pairs(entries) {
  const given = entries.filter(([, value]) => value !== undefined && value !== "");
  return html(
    "dl",
    {class: "pairs"},
    given.flatMap(([label, value]) => [html("dt", {}, label), html("dd", {}, value)]),
  );
}

/** Draws the items a batch at a time, so that thousands cost nothing until they are wanted. Returns the button. */
function showInBatches(parent, items, batch, draw) {
  let shown = 0;
  const button = html("button", {class: "more", click: showMore});
  function showMore() {
    parent.append(...items.slice(shown, shown + batch).map(draw));
    shown += batch;
    button.hidden = shown >= items.length;
    button.textContent = `Show more (${items.length - shown} left)`;
  }
  showMore();
  return button;
}

// The data has this for an exact result, as JSON has no infinity.
const EXACT_DB = 999;

const formatDb = (db) => (db >= EXACT_DB ? "exact" : `${db.toFixed(1)} dB`);
const formatMs = (ms) => `${ms.toFixed(ms < 0.1 ? 4 : 3)} ms`;
const formatNumber = (number) => String(Number(number.toPrecision(3)));
const formatPercent = (share) => `${formatNumber(100 * share)}%`;
const formatCount = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const formatIfKnown = (format, value) => (value === undefined ? "" : format(value));

function formatMagnitude(number) {
  const power = Math.min(4, Math.floor(Math.log10(Math.max(number, 1)) / 3));
  return `${formatNumber(number / 1000 ** power)} ${["", "k", "M", "G", "T"][power]}`.trim();
}

const largest = (numbers) => numbers.reduce((a, b) => Math.max(a, b), -Infinity);
const smallest = (numbers) => numbers.reduce((a, b) => Math.min(a, b), Infinity);
