// Users' text only ever reaches the page through textContent, or as a chart's data.

async function unpacked(id) {
  const bytes = Uint8Array.from(atob(document.getElementById(id).textContent), (letter) => letter.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

const EMBEDDING = { renderer: "svg", actions: false, defaultStyle: false, tooltip: { disableDefaultStyle: true } };
const data = JSON.parse(await unpacked("data"));
const summary = document.getElementById("summary");
const sections = new Map([...document.querySelectorAll(".scenario")].map((section) => [section.dataset.slug, section]));
const drawn = new Map(); // each figure's element: its specification and its view
const pageTitle = document.title;
let current = null;
let summaryScroll = 0;

/** The charting library is large, so it is run only when a figure is first wanted. */
let loading;
async function embed(target, spec) {
  loading ??= unpacked("library").then((textContent) => document.head.append(Object.assign(document.createElement("script"), { textContent })));
  await loading;
  return (await window.vegaEmbed(target, spec, EMBEDDING)).view;
}

/** A link is #game?row=NAME&row=NAME&pair=NAME&pair=NAME. */
function route(event) {
  if (!summary.hidden) summaryScroll = scrollY;
  const [slug, query] = location.hash.slice(1).split(/\?(.*)/);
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
  if (current) show(current, new URLSearchParams(query));
}

function show(section, query) {
  const { names, atFirst, firstPair } = scenarioOf(section);
  const finished = boxesOf(section).map((box) => Number(box.value));
  const places = (key) => query.getAll(key).map((name) => names.indexOf(name)).filter((place) => finished.includes(place));
  const pair = [...new Set([...places("pair"), ...firstPair])].slice(0, 2);
  tick(section, query.has("row") ? places("row") : [...atFirst, ...pair]);
  section.querySelectorAll(".pair select").forEach((select, which) => {
    select.replaceChildren(...finished.toSorted((a, b) => a - b).map((place) => new Option(names[place], place)));
    select.value = pair[which];
  });
  if (section.querySelector(".pair")) compare(section);
  boxesOf(section).forEach((box, place) => (box.tabIndex = place ? -1 : 0));
  setTimeout(() => draw(section)); // the table first
}

function remember(section) {
  const { names } = scenarioOf(section);
  const rows = boxesOf(section).filter((box) => box.checked).map((box) => names[box.value]);
  const pair = [...section.querySelectorAll(".pair select")].map((select) => ["pair", names[select.value]]);
  const query = new URLSearchParams([...(rows.length ? rows : [""]).map((name) => ["row", name]), ...pair]);
  history.replaceState(null, "", `#${section.dataset.slug}?${query}`);
}

const scenarioOf = (section) => data.scenarios[section.dataset.slug];
const boxesOf = (section) => [...section.querySelectorAll("th input")];

function tick(section, places) {
  for (const box of boxesOf(section)) box.checked = places.includes(Number(box.value));
}

/** By the cells' keys, or by their text in a column that has none. Rows without a figure stay last, either way. */
function sort(heading) {
  const table = heading.closest("table");
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const each of heading.parentElement.cells) each.removeAttribute("aria-sort");
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const rows = [...table.tBodies[0].querySelectorAll("tr:not(.track)")];
  const cellOf = (row) => (row.querySelector(".reason") ? undefined : row.cells[heading.cellIndex]);
  const hasKeys = rows.some((row) => cellOf(row)?.dataset.key);
  const keyOf = (row) => (hasKeys ? cellOf(row)?.dataset.key : cellOf(row)?.textContent);
  const order = hasKeys ? (a, b) => a - b : new Intl.Collator("en", { numeric: true }).compare;
  const known = rows.filter(keyOf).sort((a, b) => sign * order(keyOf(a), keyOf(b)));
  const unknown = rows.filter((row) => !keyOf(row)).sort((a, b) => !cellOf(a) - !cellOf(b));
  table.tBodies[0].replaceChildren(...known, ...unknown);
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
    await drawFigure(element, scenario.figures[place], chosen);
    await new Promise((resolve) => setTimeout(resolve));
  }
}

async function drawFigure(element, figure, chosen) {
  const records = figure.records.filter((record) => !record.of.length || record.of.some((name) => chosen.has(name)));
  const present = new Set(records.flatMap((record) => record.of));
  const absent = [...chosen].filter((name) => !present.has(name));
  element.querySelector(".lacking").textContent = absent.length && figure.lacking ? `Not drawn (${figure.lacking}): ${absent.join(", ")}.` : "";
  const target = element.querySelector(".chart");
  const width = target.clientWidth;
  drawn.get(element)?.view.finalize();
  drawn.delete(element);
  for (const button of element.querySelectorAll("button")) button.disabled = !records.length;
  if (!records.length) {
    target.textContent = "None of the ticked rows has this figure.";
    return;
  }
  const params = [{ name: "figureWidth", value: width }, { name: "picked", value: "" }];
  const spec = { ...figure.chart, datasets: { rows: records }, width, params };
  target.style.minHeight = `${target.clientHeight}px`; // so that the page doesn't jump meanwhile
  const view = await embed(target, structuredClone(spec));
  target.style.minHeight = "";
  view.addEventListener("click", (event, item) => {
    const name = item?.datum?.name ?? "";
    params[1].value = name === params[1].value ? "" : name;
    view.signal("picked", params[1].value).runAsync();
  });
  drawn.set(element, { spec, view, figure });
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
      `A table of over ${data.mostRowsForAllPairs} rows holds each row's verdict against its neighbours, the leaders and the references.`,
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
  const { spec, figure } = drawn.get(element);
  const titled = { ...spec, title: figure.title, background: "white" };
  const onWhite = JSON.parse(JSON.stringify(titled).replaceAll(':"currentColor"', ':"black"'));
  const view = await embed(document.createElement("div"), onWhite);
  save(`${slug}-${figure.name}${data.suffix}.${kind}`, await view.toImageURL(kind, kind === "png" ? 2 : 1));
}

document.addEventListener("click", ({ target }) => {
  const section = target.closest(".scenario");
  const { choose: which, table, image } = target.dataset;
  if (which) {
    tick(section, { all: [...scenarioOf(section).names.keys()], none: [], first: scenarioOf(section).atFirst }[which]);
    remember(section);
    draw(section);
  } else if (target.matches(".sort")) {
    sort(target.closest("th"));
  } else if (table) {
    const text = (section ? scenarioOf(section) : data.overview)[table];
    save(`${section?.dataset.slug ?? "overview"}${data.suffix}.${table}`, URL.createObjectURL(new Blob([text])));
  } else if (image) {
    saveImage(target.closest("figure"), section.dataset.slug, image);
  } else if (target.id === "theme") {
    const root = document.documentElement;
    const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    root.dataset.theme = isDark ? "light" : "dark";
  }
});

document.addEventListener("change", ({ target }) => {
  if (target.id === "go") return (location.hash = target.value);
  const section = target.closest(".scenario");
  remember(section);
  (target.matches("select") ? compare : draw)(section);
});

// A table is one stop for the Tab key, however long it is.
document.addEventListener("keydown", (event) => {
  if (!event.target.matches("th input")) return;
  const boxes = boxesOf(event.target.closest(".scenario"));
  const place = boxes.indexOf(event.target);
  const next = boxes[{ ArrowDown: place + 1, ArrowUp: place - 1, Home: 0, End: boxes.length - 1 }[event.key]];
  if (!next) return;
  event.preventDefault();
  for (const box of boxes) box.tabIndex = box === next ? 0 : -1;
  next.focus();
});

let lastWidth = innerWidth;
addEventListener("resize", () => {
  if (current && innerWidth !== lastWidth) draw(current);
  lastWidth = innerWidth;
});
addEventListener("beforeprint", () => document.querySelectorAll("details").forEach((details) => (details.open = true)));
addEventListener("hashchange", route);
route();
document.documentElement.dataset.ready = "";
