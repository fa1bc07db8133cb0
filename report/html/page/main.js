// Draws the report that the page carries.

function themeButton() {
  return control("Light / dark", () => {
    const { dataset } = document.documentElement;
    const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    dataset.theme = dark ? "light" : "dark";
  });
}

function show(main, { kind, name, remark, top, sections }) {
  document.title = `${name} · strider ${kind}`;
  const links = sections.map((part) => part && html("a", { href: `#${part.id}` }, part.getAttribute("aria-label")));
  main.replaceChildren();
  filled(main, {}, [
    html("header", {},
      html("div", {}, html("p", { class: "brand" }, `Strider ${kind}`), html("h1", {}, name), quiet(remark)),
      html("nav", { "aria-label": "Sections" }, links, themeButton())),
    top,
    sections,
  ]);
}

function start(data) {
  const main = html("main");
  document.body.append(main);
  if (data.quantization) {
    show(main, quantizationView(data));
    return;
  }
  const showModel = (model) => {
    models.pick(model);
    show(main, profileView(data, model));
  };
  const models = modelTable(data, showModel);
  if (data.models.length > 1) main.before(section("models", "Models", "Choose one to see it below.", models.node));
  showModel(data.models[0]);
}

// By then every script has made its declarations, in whatever order.
addEventListener("DOMContentLoaded", () => start(JSON.parse(document.getElementById("data").textContent)));
