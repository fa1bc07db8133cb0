// The parts of a model's profile: key figures, pictures and the table of layers.

// [title, hint, colour of the bar]. Other fields go by their own names.
const FIELDS = {
  name: ["Layer"],
  type: ["Type"],
  in_shape: ["Input"],
  out_shape: ["Output"],
  params: ["Params", "Learnable elements", "grey"],
  macs: ["MACs", "Multiply-accumulates", "blue"],
  flops: ["FLOPs", "Multiplies plus adds", "orange"],
  lat: ["Time", "The median, with all that the row contains", "blue"],
  FLOPS: ["FLOPs/s"],
  mem_rw: ["Bytes", "Read and written, if nothing were fused", "green"],
  kernel: ["Kernel"],
};

// The rows come in pre-order. The model's own has its place in the key figures.
function treeOf(rows) {
  const root = { depth: -1, children: [] };
  const path = [root];
  for (const row of rows.length > 1 ? rows.filter(({ depth }) => depth > 0) : rows) {
    while (path.at(-1).depth >= row.depth) path.pop();
    path.push({ ...row, children: [] });
    path.at(-2).children.push(path.at(-1));
  }
  return root.children;
}

// `other`, without the modules that it shares with `name`.
function relativeName(other, name) {
  const [parts, own] = [other.split("."), name.split(".")];
  const shared = parts.findIndex((part, i) => part !== own[i]);
  return shared < 0 ? parts.at(-1) : parts.slice(shared).join(".");
}

// `rows` are the outermost, which together are the whole model.
function layerColumns(fields, rows) {
  const isTime = ({ measured, unit }) => measured && unit !== "bytes" && unit !== "text";
  return fields.flatMap((field, index) => {
    const [title, hint, bar] = FIELDS[field.name] ?? [field.name];
    const elsewhere = (row) => isTime(field) && row.fused_into;
    const value = (row) => (elsewhere(row) ? null : row.cells[index]);
    const text = (row) => {
      if (elsewhere(row)) {
        return index === fields.findIndex(isTime) ? `in ${relativeName(row.fused_into, row.cells[0])}` : "";
      }
      if (row.cells[index] === null) return "unknown";
      return field.omits_unknown && row.partial ? `≥ ${UNITS[field.unit](value(row))}` : null;
    };
    const column = { title, hint, bar, unit: field.unit, value, text };
    const whole = field.name === "lat" && sum(rows.map(value));
    if (!(whole > 0)) return [column];
    const share = (row) => (elsewhere(row) ? null : 100 * value(row) / whole);
    return [column, { title: "Share", hint: "Of the model's time", unit: "percent", value: share }];
  });
}

function layersSection(data, model) {
  const rows = data.nested ? treeOf(model.rows) : model.rows;
  const table = new Table({ label: "Layers", columns: layerColumns(data.columns, rows), rows, tools: true });
  return section("layers", "Layers",
    data.timed ? "A fused layer's time is in the layer that does its work."
      : "Costs alone. Profile with -t for times, the roofline and memory.",
    table.node);
}

function profileFigures(model) {
  const { total } = model;
  const atLeast = total.unknown_layers > 0 ? "≥ " : "";
  const peak = peakOf(timelineOf(model));
  const timed = total.lat !== null;
  return keyFigures(
    timed && ["Latency", UNITS.ms(total.lat), `quartiles ${UNITS.ms(total.lat_q1)} and ${UNITS.ms(total.lat_q3)}`],
    timed && ["Speed", UNITS.flops(total.FLOPS), `median of ${counted(model.runs, "run")}`],
    ["FLOPs", atLeast + UNITS.count(total.flops), `${atLeast}${UNITS.count(total.macs)} MACs`],
    ["Parameters", UNITS.count(total.params), "learnable elements"],
    timed ? ["Peak of activations", UNITS.bytes(peak.live), peak.name && clipped(`in ${peak.name}`)]
      : ["Bytes moved", atLeast + UNITS.bytes(total.mem_rw), "if nothing were fused"]);
}

function circumstances({ machine, timed }, model) {
  const input = model.total.in_shapes ? `Input ${model.total.in_shapes}` : "No input";
  if (!timed) return input;
  return `${input} · ${model.on_gpu ? "on a GPU" : `${machine.cpu} (${machine.isa}), ${counted(machine.threads, "thread")}`}`;
}

// A run is interrupted more often than any one layer is, so its median suffers first.
function disturbance({ steps, total }) {
  const layers = sum(steps.map((step) => step.lat));
  if (!(total.lat > 1.2 * layers && total.lat > 1)) return [];
  return [`The layers' medians add up to only ${UNITS.ms(layers)}: something else interrupted most runs.`];
}

function profileView(data, model) {
  return {
    kind: "profile",
    name: model.name,
    remark: circumstances(data, model),
    top: [profileFigures(model), notices([...model.notices, ...disturbance(model)])],
    sections: [rooflineSection(model), memorySection(model), layersSection(data, model)],
  };
}

// Lists several models, to choose which one the rest of the page shows.
function modelTable(data, onPick) {
  const column = (name, unit) =>
    ({ title: FIELDS[name][0], bar: FIELDS[name][2], unit, value: (model) => model.total[name] });
  const columns = [
    { title: "Model", unit: "text", value: (model) => model.name },
    column("params", "count"),
    column("flops", "count"),
    ...(data.timed ? [column("lat", "ms"), column("FLOPS", "count")] : []),
  ];
  return new Table({ label: "Models", columns, rows: data.models, onPick });
}
