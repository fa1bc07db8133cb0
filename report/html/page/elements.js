// Builds the page's elements. Text only ever enters as text nodes and attribute
// values, so no name in a model can become markup.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.slice(2), value);
    else if (value !== null && value !== undefined) node.setAttribute(name, value);
  }
  for (const child of children.flat(2)) if (child) node.append(child);
  return node;
}

// A function is a listener: {onclick: ...}. Children that are falsy are left out.
const html = (tag, attributes = {}, ...children) =>
  filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const quiet = (text) => html("p", { class: "quiet" }, text);
const control = (text, onclick) => html("button", { class: "control", onclick }, text);
const clipped = (text) => html("span", { class: "clip", title: text }, text);

const section = (id, title, summary, ...content) =>
  html("section", { id, "aria-label": title }, html("h2", {}, title), quiet(summary), content);

// A figure, and beside it a list under a heading.
const split = (figure, heading, list) =>
  html("div", { class: "split" }, figure, html("div", {}, html("h3", {}, heading), list));

const smallPrint = (...points) =>
  html("details", {}, html("summary", {}, "How to read this"),
    html("ul", {}, points.map((point) => point && html("li", {}, point))));

// Each of `items` is [title, value, remark], or falsy.
const keyFigures = (...items) =>
  html("dl", { class: "figures" }, items.map((item) => item && html("div", {},
    html("dt", {}, item[0]),
    html("dd", { class: "value" }, item[1]),
    html("dd", { class: "quiet" }, item[2]))));

const notices = (texts) => texts.map((text) => html("p", { class: "notice" }, text));
