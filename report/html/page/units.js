// Numbers for people, as report/units.h writes them, and sums over lists.

function scaled(value, base, units) {
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit + 1 < units.length; ++unit) value /= base;
  const size = Math.abs(value);
  const decimals = unit === 0 || size >= 99.95 ? 0 : size >= 9.995 ? 1 : 2;
  return `${value.toFixed(decimals)} ${units[unit]}`.trim();
}

const prefixed = (unit) => (value) =>
  scaled(value, 1000, ["", "K", "M", "G", "T", "P", "E"].map((prefix) => prefix + unit));

const UNITS = {
  text: String,
  count: prefixed(""),
  flops: prefixed("FLOPS"),
  bandwidth: prefixed("B/s"),
  bytes: (value) => scaled(value, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"]),
  ms: (value) => (value === 0 ? "0" : scaled(value * 1e6, 1000, ["ns", "µs", "ms", "s"])),
  percent: (value) => `${value.toFixed(1)}%`,
  times: (value) => `${value.toFixed(2)}×`,
  dB: (value) => (value === Infinity ? "exact" : `${value.toFixed(1).replace("Infinity", "∞")} dB`),
};

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

const sum = (values) => values.reduce((a, b) => a + b, 0);
const largest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const smallest = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
