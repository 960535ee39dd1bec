// VTA's timeline and a fabric's floor plan.

function drawTimeline(vta, goTo) {
  const [left, track, gap] = [64, 28, 6];
  const width = CHART_WIDTH - left;
  const height = (vta.modules.length + 1) * (track + gap);
  const chart = svg("svg", {viewBox: `0 0 ${CHART_WIDTH} ${height + 14}`, role: "img", "aria-label": "Timeline"});
  const label = (row, text) => svg("text", {x: 0, y: row * (track + gap) + 18}, text);

  let x = left;
  chart.append(label(0, "layers"));
  for (const layer of vta.layers) {
    const length = (layer.ms / vta.latency_ms) * width;
    const tip = svg(
      "title",
      {},
      `${layer.name}: ${formatMs(layer.ms)}, ${formatPercent(layer.share_of_peak)} of the peak`,
    );
    chart.append(svg("rect", {class: "span", x, width: length, height: track, click: () => goTo(layer.name)}, tip));
    x += length;
  }
  vta.modules.forEach(({name, busy_percent: percents}, index) => {
    const floor = (index + 1) * (track + gap) + track;
    const steps = percents.map((percent) => `V${floor - (track * percent) / 100}h${width / percents.length}`);
    chart.append(
      label(index + 1, name),
      svg("path", {class: "bars", d: `M${left} ${floor}${steps.join("")}V${floor}`}),
    );
  });
  for (const [share, anchor] of [
    [0, "start"],
    [0.25, "middle"],
    [0.5, "middle"],
    [0.75, "middle"],
    [1, "end"],
  ]) {
    const time = `${formatNumber(share * vta.latency_ms)} ms`;
    chart.append(svg("text", {x: left + share * width, y: height + 10, "text-anchor": anchor}, time));
  }
  reveal("#timeline").append(chart);
}

function clusterTile(fabric, context, index, goTo) {
  const MOST_IDLE_SQUARES = 64;
  const use = context.clusters[index];
  const square = (layer) =>
    html("button", {
      class: layer.cycles === context.cycles.further_frame ? "slowest" : "",
      title: printable(
        `${layer.name}: ${layer.operation}, ${formatCount(layer.units, "unit")}, ${formatCount(layer.cycles, "cycle")}`,
      ),
      click: () => goTo(layer.name),
    });
  const used = context.layers.flatMap((layer) =>
    layer.clusters.filter((cluster) => cluster === index).map(() => square(layer)),
  );
  const idle = Array.from({length: Math.min(MOST_IDLE_SQUARES, fabric.cluster.controllers - used.length)}, () =>
    html("span"),
  );
  const share = (key) => `${Math.round((100 * use[key]) / Math.max(1, fabric.cluster[key]))}%`;
  return html(
    "div",
    {class: "cluster"},
    `Cluster ${index}`,
    html("div", {class: "controllers"}, used, idle),
    pairs([
      ["Compute", share("units")],
      ["Memory", share("bytes")],
      ["Links", share("links")],
    ]),
  );
}

function drawFloorPlan(fabric, goTo) {
  const draw = ({context, number}) =>
    html(
      "div",
      {class: "context"},
      html(
        "h3",
        {},
        `Context ${number}: ${formatCount(context.cycles.further_frame, "cycle")} a frame, held by ${context.bottleneck}`,
      ),
      html(
        "div",
        {class: "clusters"},
        context.clusters.map((_, index) => clusterTile(fabric, context, index, goTo)),
      ),
    );
  const contexts = fabric.contexts.map((context, number) => ({context, number}));
  const list = html("div");
  reveal("#floor").append(list, showInBatches(list, contexts, 4, draw));
}
