// The layer table, which can be sorted, filtered and saved.

const COLUMNS = [
  {title: "Layer", key: "name"},
  {title: "Operator", key: "operator"},
  {title: "Runs on", key: "device"},
  {title: "Kernel", key: "kernel"},
  {title: "Precision", key: "precision"},
  {title: "MACs", key: "macs", format: (macs) => (macs > 0 ? formatMagnitude(macs) : "")},
  {title: "Time", key: "ms", unit: " (ms)", format: formatMs},
  {title: "Cycles", key: "cycles", format: formatMagnitude},
  {title: "Own SQNR", key: "localDb", unit: " (dB)", format: formatDb},
  {title: "SQNR so far", key: "totalDb", unit: " (dB)", format: formatDb},
];

/** A spreadsheet would run a cell that starts as a formula does, so such a name gets an apostrophe. */
function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = printable(value).replaceAll("\n", "\\n");
  return `"${(/^\s*[=+\-@]/.test(text) ? `'${text}` : text).replaceAll('"', '""')}"`;
}

function saveCsv(columns, layers) {
  const head = columns.map(({title, unit}) => title + (unit ?? ""));
  const rows = [head, ...layers.map((layer) => columns.map(({key}) => layer[key]))];
  const text = rows.map((row) => `${row.map(csvCell).join(",")}\r\n`).join("");
  const address = URL.createObjectURL(new Blob(["\ufeff", text], {type: "text/csv"}));
  html("a", {href: address, download: "layers.csv"}).click();
}

function drawTable(layers, isModelled, link) {
  const section = reveal("#layers");
  const columns = COLUMNS.filter(({key}) => layers.some((layer) => layer[key] !== undefined)).map((column) =>
    isModelled && ["ms", "cycles"].includes(column.key) ? {...column, title: `${column.title}, modelled`} : column,
  );
  const cell = (layer, {key, format}) => {
    if (key === "name") return html("td", {}, link(layer.name));
    return format ? html("td", {class: "number"}, formatIfKnown(format, layer[key])) : html("td", {}, layer[key]);
  };
  let sorted = layers;
  let shown;
  let more;

  function refresh() {
    const wanted = find("#filter").value.toLowerCase();
    shown = sorted.filter((layer) =>
      columns.some(({key, format}) => !format && layer[key]?.toLowerCase().includes(wanted)),
    );
    const body = section.querySelector("tbody");
    body.replaceChildren();
    more?.remove();
    more = showInBatches(body, shown, 200, (layer) =>
      html(
        "tr",
        {},
        columns.map((column) => cell(layer, column)),
      ),
    );
    section.append(more);
  }

  function sortBy({key, format}, header) {
    const sign = header.getAttribute("aria-sort") === "descending" ? 1 : -1;
    section.querySelectorAll("th").forEach((other) => other.removeAttribute("aria-sort"));
    header.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const compare = format ? (a, b) => a[key] - b[key] : (a, b) => a[key].localeCompare(b[key]);
    const known = layers.filter((layer) => layer[key] !== undefined).sort((a, b) => sign * compare(a, b));
    sorted = [...known, ...layers.filter((layer) => layer[key] === undefined)];
    refresh();
  }

  section.querySelector("thead").append(
    html(
      "tr",
      {},
      columns.map((column) => {
        const header = html("th", {class: column.format ? "number" : ""});
        return fill(header, {}, [html("button", {class: "link", click: () => sortBy(column, header)}, column.title)]);
      }),
    ),
  );
  find("#filter").addEventListener("input", refresh);
  find("#csv").addEventListener("click", () => saveCsv(columns, shown));
  refresh();
}
