// The charts. `goTo` shows the node of a name in the graph.

const CHART_WIDTH = 1200;

function drawErrors(errors, goTo) {
  const [left, top, bottom] = [48, 10, 190];
  const layers = errors.layers;
  const localOf = (layer) => layer.local_sqnr_db ?? undefined;
  const all = layers.flatMap((layer) => [layer.accumulated_sqnr_db, localOf(layer)]);
  const finite = [errors.min_sqnr_db, ...all.filter((db) => Math.abs(db) < EXACT_DB)];
  const low = 10 * Math.floor(smallest(finite) / 10 - 0.1);
  const high = 10 * Math.ceil(largest(finite) / 10 + 0.1);
  const xOf = (index) => left + ((index + 0.5) / layers.length) * (CHART_WIDTH - left);
  const yOf = (db) => bottom - ((Math.min(high, Math.max(low, db)) - low) / (high - low)) * (bottom - top);
  const point = (index, db) => `${xOf(index).toFixed(1)} ${yOf(db).toFixed(1)}`;
  const rule = (db, kind) => svg("line", {class: kind, x1: left, x2: CHART_WIDTH, y1: yOf(db), y2: yOf(db)});

  const chart = svg("svg", {viewBox: `0 0 ${CHART_WIDTH} 200`, role: "img", "aria-label": "SQNR by layer"});
  for (let db = low; db <= high; db += 10 * Math.ceil((high - low) / 70)) {
    chart.append(rule(db, "grid"), svg("text", {x: 0, y: yOf(db) + 4}, `${db} dB`));
  }
  const line = layers.map((layer, index) => point(index, layer.accumulated_sqnr_db));
  const dots = layers.map((layer, index) => (localOf(layer) === undefined ? "" : `M${point(index, localOf(layer))}h0`));
  const cursor = svg("line", {class: "cursor", x1: -1, x2: -1, y1: top, y2: bottom});
  chart.append(
    rule(errors.min_sqnr_db, "limit"),
    svg("path", {class: "line", d: `M${line.join("L")}`}),
    svg("path", {class: "dots", d: dots.join("")}),
    cursor,
  );

  const readout = html("output");
  const indexAt = (event) => {
    const box = chart.getBoundingClientRect();
    const share = (((event.clientX - box.left) / box.width) * CHART_WIDTH - left) / (CHART_WIDTH - left);
    return Math.min(layers.length - 1, Math.max(0, Math.floor(share * layers.length)));
  };
  chart.addEventListener("pointermove", (event) => {
    const index = indexAt(event);
    const layer = layers[index];
    const own = localOf(layer) === undefined ? "" : `, ${formatDb(localOf(layer))} of its own`;
    fill(cursor, {x1: xOf(index), x2: xOf(index)}, []);
    readout.textContent = printable(`${layer.name}: ${formatDb(layer.accumulated_sqnr_db)} so far${own}`);
  });
  chart.addEventListener("click", (event) => goTo(layers[indexAt(event)].name));

  const section = reveal("#errors");
  section.querySelector(".hint").textContent =
    `The line is the error so far, and a dot is a layer's own, on ${formatCount(errors.samples, "sample")}. ` +
    "Higher is better, and exact results lie at the top.";
  section.append(chart, readout);
}

function binsOf({seen, chosen, counts}) {
  const width = (seen[1] - seen[0]) / counts.length;
  return counts.map((count, index) => {
    const start = seen[0] + index * width;
    const middle = start + width / 2;
    return {count, start, width, isClipped: middle < chosen[0] || middle > chosen[1]};
  });
}

function clippedShare(range) {
  const total = (bins) => bins.reduce((sum, bin) => sum + bin.count, 0);
  const bins = binsOf(range);
  return total(bins.filter((bin) => bin.isClipped)) / Math.max(1, total(bins));
}

function histogram(range, caption) {
  const [width, height] = [240, 56];
  const {seen, chosen} = range;
  const [low, high] = [Math.min(seen[0], chosen[0]), Math.max(seen[1], chosen[1])];
  const xOf = (number) => ((number - low) / (high - low || 1)) * width;
  const tallest = Math.log1p(largest(range.counts)) || 1;
  const bars = (isClipped) =>
    binsOf(range)
      .filter((bin) => bin.count > 0 && bin.isClipped === isClipped)
      .map(
        (bin) =>
          `M${xOf(bin.start)} ${height}v${(-height * Math.log1p(bin.count)) / tallest}H${xOf(bin.start + bin.width)}V${height}`,
      )
      .join("");
  const chart = svg(
    "svg",
    {viewBox: `0 0 ${width} ${height}`, role: "img", "aria-label": "Histogram"},
    svg("rect", {class: "covered", x: xOf(chosen[0]), width: xOf(chosen[1]) - xOf(chosen[0]), height}),
    svg("path", {class: "bars", d: bars(false)}),
    svg("path", {class: "clipped", d: bars(true)}),
  );
  const span = (ends) => ends.map(formatNumber).join(" to ");
  const clipped = clippedShare(range) > 0 ? `; about ${formatPercent(clippedShare(range))} clipped` : "";
  return html(
    "figure",
    {},
    html("figcaption", {}, caption),
    chart,
    html("small", {}, `Covers ${span(chosen)}; saw ${span(seen)}${clipped}`),
  );
}

function drawRanges(ranges, link) {
  const section = reveal("#ranges");
  const sorted = ranges.map((range) => ({range, share: clippedShare(range)})).sort((a, b) => b.share - a.share);
  const draw = ({range}) => histogram(range, link(range.node || range.value));
  section.append(showInBatches(section.querySelector(".tiles"), sorted, 20, draw));
}
