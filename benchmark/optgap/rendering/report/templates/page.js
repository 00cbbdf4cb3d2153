"use strict";
// Users' text only ever reaches the page through textContent, or as a chart's data.

const EMBEDDING = { renderer: "svg", actions: false, defaultStyle: false };
const data = JSON.parse(document.getElementById("data").textContent);
const summary = document.getElementById("summary");
const sections = new Map([...document.querySelectorAll(".scenario")].map((section) => [section.dataset.slug, section]));
const prepared = new Set();
const drawn = new Map(); // each figure's element: its specification and its view
const pageTitle = document.title;
let current = null;
let summaryScroll = 0;

/** The charting library is large, so it is run only when a figure is first wanted. */
function library() {
  if (!window.vegaEmbed) {
    const script = document.createElement("script");
    script.textContent = document.getElementById("library").textContent;
    document.head.append(script);
  }
  return window;
}

function route(event) {
  if (!summary.hidden) summaryScroll = scrollY;
  const slug = location.hash.slice(1);
  const named = sections.get(slug);
  const only = sections.size === 1 ? [...sections.values()][0] : null;
  current = named ?? only;
  summary.hidden = Boolean(named);
  for (const section of sections.values()) section.hidden = section !== current;
  document.getElementById("go").value = named ? slug : "";
  document.title = named ? `${data.scenarios[slug].scenario} · optgap` : pageTitle;
  if (event) {
    if (document.activeElement.id !== "go") (named ?? summary).querySelector("h1").focus({ preventScroll: true });
    scrollTo(0, named ? 0 : summaryScroll);
  }
  if (current) show(current);
}

function show(section) {
  if (!prepared.has(section)) {
    prepared.add(section);
    choose(section, "first");
    preparePair(section);
  }
  setTimeout(() => draw(section)); // the table first
}

const scenarioOf = (section) => data.scenarios[section.dataset.slug];
const boxesOf = (section) => [...section.querySelectorAll("th input")];

function choose(section, which) {
  const atFirst = new Set(scenarioOf(section).atFirst);
  for (const box of boxesOf(section)) box.checked = which === "all" || (which === "first" && atFirst.has(Number(box.value)));
}

async function draw(section) {
  const scenario = scenarioOf(section);
  const boxes = boxesOf(section);
  const chosen = new Set(boxes.filter((box) => box.checked).map((box) => scenario.series[box.value]));
  const status = section.querySelector(".chosen span");
  if (status) status.textContent = `The figures draw ${chosen.size} of ${boxes.length} rows: those ticked in the table.`;
  const turn = (section.turn = Symbol());
  for (const [place, element] of section.querySelectorAll("figure").entries()) {
    if (section.turn !== turn || section.hidden) return;
    await drawFigure(element, data.figures[scenario.figures[place]], chosen);
    await new Promise((resolve) => setTimeout(resolve));
  }
}

async function drawFigure(element, figure, chosen) {
  const records = figure.records.filter((record) => !record.of.length || record.of.some((name) => chosen.has(name)));
  const present = new Set(records.flatMap((record) => record.of));
  const absent = [...chosen].filter((name) => !present.has(name));
  element.querySelector(".lacking").textContent = absent.length ? `Not drawn (${figure.lacking}): ${absent.join(", ")}.` : "";
  const target = element.querySelector(".chart");
  const width = target.clientWidth;
  drawn.get(element)?.view.finalize();
  drawn.delete(element);
  for (const button of element.querySelectorAll("button")) button.disabled = !records.length;
  if (!records.length) {
    target.textContent = "None of the ticked rows has this figure.";
    return;
  }
  const chart = data.charts[figure.chart];
  const spec = { ...chart, datasets: { rows: records }, width, params: [{ name: "figureWidth", value: width }] };
  target.style.minHeight = `${target.clientHeight}px`; // so that the page doesn't jump meanwhile
  const { view } = await library().vegaEmbed(target, structuredClone(spec), EMBEDDING);
  target.style.minHeight = "";
  drawn.set(element, { spec, view, name: figure.name });
}

function preparePair(section) {
  const selects = section.querySelectorAll(".pair select");
  if (!selects.length) return;
  const scenario = scenarioOf(section);
  const places = boxesOf(section).map((box) => Number(box.value)).sort((a, b) => a - b);
  selects.forEach((select, which) => {
    select.append(...places.map((place) => new Option(scenario.names[place], place)));
    select.value = scenario.firstPair[which];
  });
  compare(section);
}

function compare(section) {
  const scenario = scenarioOf(section);
  const places = [...section.querySelectorAll(".pair select")].map((select) => Number(select.value)).sort((a, b) => a - b);
  const [first, second] = places.map((place) => scenario.names[place]);
  const [headline, ...rest] = sentences(first, second, scenario.verdicts[places.join(" ")]);
  const strong = document.createElement("b");
  strong.textContent = headline;
  section.querySelector(".verdict").replaceChildren(strong, " ", rest.join(" "));
}

function sentences(first, second, verdict) {
  if (first === second) return ["Pick two different rows."];
  if (!verdict) {
    return [
      "This pair is not on the page.",
      `A table of over ${data.mostRowsForAllPairs} rows holds each row's verdict against its neighbours, the leaders and the yardsticks.`,
      "optgap compare gives any pair's, and optgap report -c a page of fewer rows.",
    ];
  }
  const [gain, interval, sign, ...numbers] = verdict;
  const remarks = numbers.map((number) => data.sentences[number]).map((text) => `${text[0].toUpperCase()}${text.slice(1)}.`);
  if (gain === null) return ["These rows can't be compared.", ...remarks];
  if (sign === 0) return ["They are identical.", `${first} and ${second} have the same payoff on every path.`, ...remarks];
  const bounds = interval ? `with 95% interval ${interval}` : "and one path gives no interval";
  const headline = sign === null ? "Undecided." : `${sign > 0 ? first : second} is better.`;
  return [headline, `The payoff of ${first} minus that of ${second} is ${gain}, ${bounds}.`, ...remarks];
}

function save(name, url) {
  Object.assign(document.createElement("a"), { href: url, download: name }).click();
}

async function saveImage(element, slug, kind) {
  const { spec, name } = drawn.get(element);
  const onWhite = JSON.parse(JSON.stringify({ ...spec, background: "white" }).replaceAll(':"currentColor"', ':"black"'));
  const { view } = await library().vegaEmbed(document.createElement("div"), onWhite, EMBEDDING);
  save(`${slug}-${name}.${kind}`, await view.toImageURL(kind, kind === "png" ? 2 : 1));
}

document.addEventListener("click", ({ target }) => {
  const section = target.closest(".scenario");
  const { choose: which, table, image } = target.dataset;
  if (which) {
    choose(section, which);
    draw(section);
  } else if (table) {
    const text = (section ? scenarioOf(section) : data.overview)[table];
    save(`${section?.dataset.slug ?? "overview"}.${table}`, URL.createObjectURL(new Blob([text])));
  } else if (image) {
    saveImage(target.closest("figure"), section.dataset.slug, image);
  } else if (target.id === "theme") {
    const root = document.documentElement;
    const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    root.dataset.theme = isDark ? "light" : "dark";
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.id === "go") location.hash = target.value;
  else if (target.matches("select")) compare(target.closest(".scenario"));
  else draw(target.closest(".scenario"));
});

let lastWidth = innerWidth;
addEventListener("resize", () => {
  if (current && innerWidth !== lastWidth) draw(current);
  lastWidth = innerWidth;
});
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((details) => (details.open = true)));
addEventListener("hashchange", route);
route();
