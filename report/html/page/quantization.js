// The parts of a quantization's report: what int8 gained, and what it cost.

const numberOrNull = (value) => (value === null ? null : Number(value)); // "Infinity" too.
const speedupOf = (row) => (row.float_ms > 0 && row.int8_ms > 0 ? row.float_ms / row.int8_ms : null);

const LAYER = { title: "Layer", unit: "text", value: (row) => row.name };
const SPEEDUP = { title: "Speed-up", unit: "times", value: speedupOf };
const OWN = { title: "Own SQNR", unit: "dB", value: (row) => row.own, bar: "orange",
  hint: "Of its output, if it were given exact inputs" };
const CLIPPED = { title: "Clipped", unit: "percent", value: (row) => row.clipped,
  text: (row) => (row.clipped === null ? null : `${+(100 * row.clipped).toPrecision(2)}%`),
  hint: "The share of its float outputs beyond the int8 range" };

// An infinite ratio sits on the axis's edge.
function decibelAxis(values, title) {
  const finite = values.filter(Number.isFinite);
  const [low, high] = finite.length ? [smallest(finite), largest(finite)] : [0, 60];
  const axis = linearAxis(low - 3, high + 3, title, UNITS.dB);
  return { ...axis, place: (value) => Math.min(Math.max(axis.place(value), 0), 1) };
}

function describeLayer(layer) {
  const speedup = speedupOf(layer);
  return `${layer.type}: ${[
    !layer.quantized && "left in float",
    speedup && `${UNITS.times(speedup)}, from ${UNITS.ms(layer.float_ms)} to ${UNITS.ms(layer.int8_ms)}`,
    layer.own !== null && `own SQNR ${UNITS.dB(layer.own)}`,
    layer.accumulated !== null && `accumulated ${UNITS.dB(layer.accumulated)}`,
  ].filter(Boolean).join("; ")}.`;
}

function tradeSection(all) {
  const layers = all.filter((layer) => layer.own !== null && speedupOf(layer)).sort((a, b) => a.own - b.own || 0);
  if (layers.length === 0) return null;
  const yAxis = decibelAxis(layers.map((layer) => layer.own), "Own SQNR: higher is cleaner");
  const chart = new Chart("Error against speed-up", 320,
    logAxis([1, ...layers.map(speedupOf)], "Speed-up over float", UNITS.times), yAxis,
    legend([["green", "Faster in int8"], ["orange", "Slower"]], "Larger marks took longer in float"));
  chart.path([[1, yAxis.low], [1, yAxis.high]], "line grey dashed");
  const longest = largest(layers.map((layer) => layer.float_ms));
  for (const layer of layers) {
    chart.dot(speedupOf(layer), layer.own, speedupOf(layer) < 1 ? "orange" : "green", radiusOf(layer.float_ms / longest));
  }
  const saved = { title: "Saves", unit: "ms", value: (row) => row.float_ms - row.int8_ms };
  const ranking = new Table({
    label: "Noisiest layers", columns: [LAYER, OWN, SPEEDUP, saved], rows: layers, sortBy: 1,
    onPick: (layer) => choose(layer),
  });
  const distance = (layer, x, y) => Math.hypot(chart.x(speedupOf(layer)) - x, chart.y(layer.own) - y);
  const choose = chart.follow(layers, distance, (layer) => {
    chart.point(speedupOf(layer), layer.own);
    chart.say(layer.name, describeLayer(layer));
    ranking.pick(layer);
  });
  choose(layers[0]);
  return section("trade", "Error against speed-up",
    "Layers at the lower left add the most noise for the least gain: try --skip on them, or --min-sqnr.",
    split(chart.node, "Noisiest layers", ranking.node),
    smallPrint(
      "SQNR is the signal-to-quantization-noise ratio. Every 6 dB halves the error.",
      "A layer's own SQNR is that of its output if it were given exact inputs. Its accumulated SQNR includes the errors of the layers before it.",
      "Layers left in float are not plotted, and an exact one sits on the upper edge."));
}

function buildUpSection(all) {
  const layers = all.filter((layer) => layer.accumulated !== null);
  if (layers.length < 2) return null;
  const chart = new Chart("Error through the model", 200,
    linearAxis(0, all.length + 1, "Layer, in the order of the run", (tick) => (Number.isInteger(tick) ? String(tick) : "")),
    decibelAxis(layers.flatMap((layer) => [layer.own, layer.accumulated]), ""),
    legend([["blue", "Accumulated SQNR"], ["orange", "Own SQNR"]]));
  chart.path(layers.map((layer) => [layer.number, layer.accumulated]), "line blue");
  for (const layer of layers) {
    chart.dot(layer.number, layer.accumulated, "blue", 2);
    if (layer.own !== null) chart.dot(layer.number, layer.own, "orange", 2.5);
  }
  const ranking = new Table({
    label: "Most clipped layers", columns: [LAYER, OWN, { ...CLIPPED, bar: "grey" }], rows: layers, sortBy: 2,
    onPick: (layer) => choose(layer),
  });
  const choose = chart.follow(layers, (layer, x) => Math.abs(chart.x(layer.number) - x), (layer) => {
    chart.point(layer.number, layer.accumulated);
    chart.say(layer.name, describeLayer(layer));
    ranking.pick(layer);
  });
  choose(layers.at(-1));
  return section("build-up", "Error through the model",
    "Where the line drops, noise enters. Where a layer clips much, try another --observer.",
    split(chart.node, "Most clipped layers", ranking.node));
}

// Groups neighbours whose dotted names agree up to `depth`.
function modulesOf(layers, depth = 1) {
  const runs = [];
  for (const layer of layers) {
    const parts = layer.name.split(".");
    const name = parts.length > depth && depth < 16 ? parts.slice(0, depth).join(".") : null;
    if (name !== null && runs.at(-1)?.name === name) runs.at(-1).layers.push(layer);
    else runs.push({ name, layers: [layer] });
  }
  return runs.map(({ name, layers: inside }) => {
    if (inside.length === 1) return inside[0];
    const worst = (key, choose) => {
      const values = inside.map((layer) => layer[key]).filter((value) => value !== null);
      return values.length ? choose(values) : null;
    };
    const quantized = inside.filter((layer) => layer.quantized).length;
    return {
      name, type: "Module", runsAs: quantized === inside.length ? "int8" : `${quantized} of ${inside.length} int8`,
      float_ms: worst("float_ms", sum), int8_ms: worst("int8_ms", sum),
      damage: worst("damage", smallest),
      own: worst("own", smallest), accumulated: inside.at(-1).accumulated, clipped: worst("clipped", largest),
      children: modulesOf(inside, depth + 1),
    };
  });
}

function quantizedLayersSection(layers) {
  const time = (title, key, bar) => ({ title, unit: "ms", value: (row) => row[key] || null, bar });
  const columns = [
    LAYER,
    { title: "Type", unit: "text", value: (row) => row.type },
    { title: "Runs as", unit: "text", value: (row) => row.runsAs },
    time("Float", "float_ms", "blue"),
    time("Quantized", "int8_ms"),
    { ...SPEEDUP, bar: "green" },
    { title: "Output SQNR", unit: "dB", value: (row) => row.damage,
      hint: "Of the model's output, if this layer alone were quantized" },
    OWN,
    { title: "Accumulated", unit: "dB", value: (row) => row.accumulated, bar: "grey",
      hint: "The SQNR of its output in the quantized model" },
    CLIPPED,
  ];
  return section("layers", "Layers", "A module shows the sum of its layers' times, and the worst of their own errors.",
    new Table({ label: "Layers", columns, rows: modulesOf(layers), tools: true }).node);
}

function quantizationView(data) {
  const report = data.quantization;
  const layers = report.layers.map((layer, index) => ({
    ...layer, number: index + 1, own: numberOrNull(layer.own), accumulated: numberOrNull(layer.accumulated),
    damage: numberOrNull(layer.damage),
    runsAs: layer.quantized ? "int8" : `float${layer.why_float && `: ${layer.why_float}`}`,
  }));
  const [model] = data.models; // The quantized one, if it was profiled.
  const samples = `on ${counted(report.evaluation_samples, "sample")}`;
  const figures = keyFigures(
    speedupOf(report) && ["Speed-up", UNITS.times(speedupOf(report)),
      `from ${UNITS.ms(report.float_ms)} to ${UNITS.ms(report.int8_ms)}`],
    ["Size", UNITS.bytes(report.int8_bytes), `from ${UNITS.bytes(report.float_bytes)}`],
    report.scores && ["Accuracy", report.scores.after.toFixed(2),
      `${report.scores.name}, from ${report.scores.before.toFixed(2)}`],
    ["Output SQNR", UNITS.dB(Number(report.sqnr)), samples],
    report.worst && ["Worst channel", UNITS.dB(Number(report.worst.sqnr)),
      `number ${report.worst.index} of ${report.worst.output}`],
    report.top1 !== null && ["Top-1 agreement", UNITS.percent(100 * report.top1), samples],
    ["Layers in int8", layers.filter((layer) => layer.quantized).length.toLocaleString("en"),
      `of ${layers.length.toLocaleString("en")}`]);
  return {
    kind: "quantize",
    name: report.name,
    remark: [`${report.observer} observer${report.reduce_range ? ", reduced range," : ""} on ${
      counted(report.calibration_samples, "sample")}`, model && circumstances(data, model)].filter(Boolean).join(" · "),
    top: [figures, notices([...report.warnings.map((text) => `Warning: ${text}`), ...report.notices])],
    sections: [tradeSection(layers), buildUpSection(layers), quantizedLayersSection(layers),
      model && rooflineSection(model), model && memorySection(model)],
  };
}
