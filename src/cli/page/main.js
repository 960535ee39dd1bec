// Puts the page together.

function drawHeader(data) {
  document.title = printable(`${data.title} \u00b7 Edgewise`);
  find("header").className = data.tone;
  fill(find("#title"), {}, [data.title]);
  fill(find("#verdict"), {}, [data.verdict]);
  fill(
    find("#facts"),
    {},
    data.facts.map(({label, value, detail}) =>
      html("div", {}, html("dt", {}, label), html("dd", {}, html("b", {}, value), html("small", {}, detail))),
    ),
  );
  fill(find("#footer"), {}, [`Edgewise ${data.version}`]);
}

function drawFinding(finding, link) {
  const isObstacle = finding.severity === "obstacle";
  const repair = finding.repair
    ? `${finding.repair.sentence} (${finding.repair.exact ? "exact" : "lossy"})`
    : "There is none.";
  const places = html("ul");
  const place = (breach) =>
    html(
      "li",
      {},
      breach.node === null ? "The model" : link(breach.node),
      `: ${breach.flaw}`,
      breach.stays_on_host ? " (stays on the host)" : "",
    );
  return html(
    "article",
    {class: isObstacle ? "bad" : "warn"},
    html("h3", {}, `${isObstacle ? "Obstacle" : "Warning"}: ${finding.rule}`),
    pairs([
      ["Rule", finding.sentence],
      ["Repair", repair],
      ["Source", `${finding.source} (${finding.evidence})`],
    ]),
    places,
    showInBatches(places, finding.breaches, 5, place),
  );
}

function showDetails(node) {
  const layer = node.layer ?? {};
  const fusion = layer.name === undefined || layer.name === node.name ? "" : `, as part of ${layer.name}`;
  const time = formatIfKnown(formatMs, layer.ms);
  const facts = pairs([
    ["Operator", node.op],
    ["Gives", node.type],
    ["Layer", node.layer && layer.operator + fusion],
    ["Runs on", node.layer && `${layer.device}, ${layer.kernel}`],
    ["Precision", layer.precision],
    ["In float as", layer.floatReason],
    ["MACs", layer.macs > 0 ? formatMagnitude(layer.macs) : ""],
    ["Time", time && layer.device !== "CPU" ? `${time}, modelled` : time],
    ["Cycles", formatIfKnown((cycles) => `${formatMagnitude(cycles)}, modelled`, layer.cycles)],
    ["Own SQNR", formatIfKnown(formatDb, layer.localDb)],
    ["So far", formatIfKnown(formatDb, layer.totalDb)],
    ...node.findings.map((finding) => [finding.rule, finding.flaw]),
  ]);
  find("#details").replaceChildren(html("h3", {}, node.name), facts, node.range ? histogram(node.range, "") : "");
}

function addModes(view, nodes, modes) {
  const buttons = modes.map((mode) => html("button", {click: () => choose(mode)}, mode.name));
  function choose(mode) {
    buttons.forEach((button, index) => button.setAttribute("aria-pressed", modes[index] === mode));
    const used = new Set(nodes.filter((node) => node.kind === "node").map(mode.entryOf));
    find("#legend").replaceChildren(
      ...mode.legend
        .filter((item) => used.has(item))
        .map(({label, colour}) => html("li", {}, html("i", {style: `background: ${colour}`}), label)),
    );
    view.colourBy(mode);
  }
  find("#modes").append(...buttons);
  choose(modes[0]);
}

function addSearch(view, nodes) {
  const box = find("#search");
  let found = [];
  let place = 0;
  function show() {
    find("#matches").value = found.length > 0 ? `${place + 1} of ${found.length}` : box.value && "none";
    if (found.length > 0) view.goTo(found[place]);
  }
  box.addEventListener("input", () => {
    const wanted = box.value.toLowerCase();
    found = wanted ? nodes.filter((node) => `${node.name}\n${node.op}`.toLowerCase().includes(wanted)) : [];
    place = Math.max(
      0,
      found.findIndex((node) => node.name === box.value),
    );
    view.mark(found);
    show();
  });
  box.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || found.length === 0) return;
    place = (place + (event.shiftKey ? found.length - 1 : 1)) % found.length;
    show();
  });
}

function drawGraph(nodes, modes) {
  const view = new GraphView(nodes, showDetails);
  addModes(view, nodes, modes);
  addSearch(view, nodes);
  find("#zoom-in").addEventListener("click", () => view.zoomBy(1.5));
  find("#zoom-out").addEventListener("click", () => view.zoomBy(1 / 1.5));
  find("#zoom-fit").addEventListener("click", () => view.fit());
  return view;
}

function drawPage(data) {
  drawHeader(data);
  const layers = listLayers(data);
  const nodes = listNodes(data, layers);
  find("#graph").hidden = nodes.length === 0;
  const view = nodes.length > 0 ? drawGraph(nodes, listModes(data, layers)) : undefined;

  const byName = new Map(nodes.filter((node) => node.kind !== "output").map((node) => [node.name, node]));
  function goTo(name) {
    if (!byName.has(name)) return;
    view.goTo(byName.get(name));
    find("#graph").scrollIntoView({block: "nearest"});
  }
  const link = (name) => (byName.has(name) ? html("button", {class: "link", click: () => goTo(name)}, name) : name);

  for (const finding of listFindings(data)) {
    reveal("#findings").append(drawFinding(finding, link));
  }
  for (const note of data.notes) {
    reveal("#notes")
      .querySelector("ul")
      .append(html("li", {}, note));
  }
  if (data.errors?.layers.length > 1) drawErrors(data.errors, goTo);
  if (data.vta) drawTimeline(data.vta, goTo);
  if (data.fabric) drawFloorPlan(data.fabric, goTo);
  if (data.ranges?.length > 0) drawRanges(data.ranges, link);
  if (layers.length > 0) drawTable(layers, Boolean(data.vta || data.fabric), link);
  return view;
}

const graphView = drawPage(JSON.parse(find("#data").textContent));
