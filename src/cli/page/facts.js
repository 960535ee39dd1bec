// Joins the parts of the data, so that each node knows its layer, its error, its range and its obstacles.

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    groups.get(keyOf(item)).push(item);
  }
  return groups;
}

function deviceLayers(data) {
  const onVta = (data.vta?.layers ?? []).map((layer) => ({...layer, device: "VTA", precision: "int8", kernel: "vta"}));
  const onFabric = (data.fabric?.contexts ?? []).flatMap((context, index) =>
    context.layers.map((layer) => ({
      ...layer,
      operator: layer.operation,
      device: "fabric",
      kernel: `context ${index}`,
    })),
  );
  return [...onVta, ...onFabric];
}

/** The processor's layers, with those of a device in place of the steps that run them. */
function layersInOrder(data) {
  const isRegion = (layer) => layer.kernel === "vta" || layer.kernel === "dataflow";
  const waiting = deviceLayers(data);
  const regions = (data.layers ?? []).filter(isRegion);
  return (data.layers ?? []).flatMap((layer) => {
    if (!isRegion(layer)) return [{...layer, device: "CPU"}];
    regions.shift();
    if (regions.length === 0) return waiting.splice(0);
    const next = waiting.findIndex(({name}) => name === regions[0].name);
    return waiting.splice(0, Math.max(0, next));
  });
}

/** Where a value leaves a device, its own error is that of all the layers since it entered, and so of none of them. */
function forgetErrorsOfRegions(data) {
  const onDevice = new Set(deviceLayers(data).map((layer) => layer.name));
  for (const error of data.errors?.layers ?? []) {
    error.isOfDevice = onDevice.has(error.name);
    if (error.isOfDevice) error.local_sqnr_db = null;
  }
}

function listLayers(data) {
  forgetErrorsOfRegions(data);
  // A conversion bears the name of the layer beside it, but has not its error.
  const errors = groupBy(data.errors?.layers ?? [], (error) => error.name);
  const errorOf = (layer) =>
    errors
      .get(layer.name)
      ?.findLast((error) => (error.isOfDevice ? layer.device !== "CPU" : error.op === layer.operator));
  const reasons = new Map(Object.entries(data.float_layers ?? {}));
  return layersInOrder(data).map((layer) => ({
    ...layer,
    localDb: errorOf(layer)?.local_sqnr_db ?? undefined,
    totalDb: errorOf(layer)?.accumulated_sqnr_db,
    floatReason: reasons.get(layer.name),
  }));
}

function listNodes(data, layers) {
  const nodes = data.graph.map((node) => ({...node, findings: []}));
  const byName = groupBy(
    nodes.filter((node) => node.kind === "node"),
    (node) => node.name,
  );
  const onDevice = new Set(deviceLayers(data).map((layer) => layer.name));

  // A node may stand behind several layers, such as a product and the conversion before it. The product tells most.
  const claim = (node, layer) => {
    // What the processor does at a device's border bears the names of the nodes on the device.
    const isBorder = layer.device === "CPU" && onDevice.has(layer.name);
    if (isBorder && layer.operator !== node.op) return;
    const rank = ({operator, macs, name, device}) =>
      4 * operator.startsWith(node.op) + (macs > 0) + (name === node.name) + (device !== "CPU");
    if (node.layer === undefined || rank(layer) > rank(node.layer)) node.layer = layer;
  };
  for (const layer of layers) {
    for (const name of layer.sources ?? [layer.name]) {
      byName.get(name)?.forEach((node) => claim(node, layer));
    }
  }
  // A device's layer tells only its first node, but its operator, such as "Conv+add+relu", tells what follows that.
  for (const node of nodes) {
    const holdsIt = (layer) =>
      layer && layer.device !== "CPU" && layer.operator.split("+").includes(node.op.toLowerCase());
    node.layer ??= node.inputs.map((index) => nodes[index].layer).findLast(holdsIt);
  }
  for (const range of data.ranges ?? []) {
    const node = byName.get(range.node)?.[0] ?? nodes.find(({kind, name}) => kind === "input" && name === range.value);
    if (node !== undefined) node.range = range;
  }
  for (const finding of listFindings(data)) {
    for (const breach of finding.breaches) {
      byName.get(breach.node)?.[0].findings.push({...breach, rule: finding.rule, severity: finding.severity});
    }
  }
  return nodes;
}

const listFindings = (data) => (data.check ? [...data.check.obstacles, ...data.check.warnings] : []);
