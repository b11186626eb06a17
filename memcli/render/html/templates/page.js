"use strict";

const MOST_MARKS = 2000;
const TABLES = ["tool", "file", "command"];
const form = document.getElementById("filters");
const list = document.getElementById("list");
const tip = document.getElementById("tip");
const messages = new Map(
  [...list.children].map((element) => {
    const texts = [...element.querySelectorAll("pre")].map((pre) => pre.textContent);
    const preview = element.querySelector(".preview");
    const shares = JSON.parse(element.dataset.shares ?? "{}");
    const files = Object.keys(shares.file ?? {}).join("\n");
    return [element, { ...element.dataset, element, texts, preview, opening: preview.textContent, shares, files }];
  }),
);
let patterns = [];
let order = "";
let view = "";

const isAfter = () => view === "after";
const textOf = (message) => message.texts.at(isAfter() ? -1 : 0);
const shareOf = (message, table, name) => new Map(Object.entries(message.shares[table] ?? {})).get(name);

// What a prune added is no part of its input.
function tokensOf(message) {
  if (isAfter()) return Number(message.after ?? message.tokens);
  return message.cut === "added" ? 0 : Number(message.tokens);
}

// Each word is a pattern, and so is each phrase in quotes.
function patternsOf(query) {
  const terms = [...query.matchAll(/"([^"]+)"|\S+/g)].map(([word, phrase]) => (phrase ?? word).trim());
  const escaped = terms.filter(Boolean).map((term) => term.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  return escaped.map((term) => new RegExp(term.replace(/\s+/g, "\\s+"), "i"));
}

// The list is always worked out from the controls, whatever has changed them.
function apply() {
  const choices = new FormData(form);
  const [kind, levels] = [choices.get("kind"), choices.getAll("level")];
  const tables = TABLES.filter((table) => choices.get(table));
  patterns = patternsOf(choices.get("query"));
  const wasAfter = isAfter();
  view = list.dataset.view = choices.get("view") ?? "";
  let [shown, tokens] = [0, 0];
  for (const message of messages.values()) {
    const matches =
      levels.includes(message.level) &&
      (!kind || message.kind === kind) &&
      tables.every((table) => shareOf(message, table, choices.get(table)) !== undefined) &&
      (view === "cuts" ? message.cut : !(isAfter() && message.cut === "removed")) &&
      patterns.every((pattern) => pattern.test(textOf(message)) || pattern.test(message.files));
    message.element.hidden = !matches;
    if (wasAfter !== isAfter()) message.element.open = isAfter() && message.cut !== "removed";
    if (!matches) continue;
    shown += 1;
    // A line of a table counts only its calls and results, and so does the list of that line.
    tokens += tables.length && !isAfter() ? shareOf(message, tables.at(-1), choices.get(tables.at(-1))) : tokensOf(message);
    showMatch(message);
    if (message.element.open) markText(message);
  }
  const number = (value) => value.toLocaleString("en");
  form.shown.value = `${number(shown)} of ${number(messages.size)} shown, ${number(tokens)} tokens`;
  sort(choices.has("heaviest") ? `heaviest ${isAfter()}` : "");
}

function sort(wanted) {
  if (wanted === order) return;
  order = wanted;
  const ordered = [...messages.values()];
  if (wanted) ordered.sort((a, b) => tokensOf(b) - tokensOf(a));
  for (const { element } of ordered) list.append(element);
}

// A closed row shows the text around its first match.
function showMatch(message) {
  if (!patterns.length && !message.isQuoting) return;
  message.isQuoting = patterns.length > 0;
  const start = message.isQuoting ? Math.max(textOf(message).search(patterns[0]) - 15, 0) : 0;
  const quote = `${start ? "…" : ""}${textOf(message).slice(start, start + 160)}`;
  message.preview.textContent = message.isQuoting ? quote : message.opening;
  mark(message.preview);
}

function markText(message) {
  const searched = `${view} ${patterns}`;
  if (message.marked === searched) return;
  message.marked = searched;
  const pre = [...message.element.querySelectorAll("pre")].at(isAfter() ? -1 : 0);
  const first = mark(pre) ?? pre.querySelector(".kept");
  if (first) pre.scrollTop = first.offsetTop - pre.clientHeight / 3;
}

function mark(element) {
  for (const old of element.querySelectorAll("mark")) old.replaceWith(old.textContent);
  element.normalize();
  if (!patterns.length) return null;
  const any = new RegExp(`(${patterns.map((pattern) => pattern.source).join("|")})`, "i");
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  const nodes = [];
  while (walker.nextNode()) nodes.push(walker.currentNode);
  for (const node of nodes) {
    const pieces = node.data.split(any);
    const rest = pieces.splice(2 * MOST_MARKS).join("");
    const marked = (text) => Object.assign(document.createElement("mark"), { textContent: text });
    node.replaceWith(...pieces.map((piece, at) => (at % 2 ? marked(piece) : piece)), rest);
  }
  return element.querySelector("mark");
}

function move(forward) {
  const direction = forward ? "nextElementSibling" : "previousElementSibling";
  const current = document.activeElement.closest("details");
  let next = current ? current[direction] : list.firstElementChild;
  while (next?.hidden) next = next[current ? direction : "nextElementSibling"];
  (next ? next.firstElementChild : forward ? null : form.query)?.focus();
}

function stepToMatch(forward) {
  const shown = [...list.children].filter((element) => !element.hidden);
  const current = list.querySelector("mark.current");
  const start = Math.max(shown.indexOf((current ?? document.activeElement).closest("details")), 0);
  for (const element of forward ? shown.slice(start) : shown.slice(0, start + 1).reverse()) {
    markText(messages.get(element));
    const marks = [...[...element.querySelectorAll("pre")].at(isAfter() ? -1 : 0).querySelectorAll("mark")];
    if (!forward) marks.reverse();
    const next = marks[marks.indexOf(current) + 1];
    if (!next) continue;
    current?.classList.remove("current");
    next.classList.add("current");
    element.open = true;
    element.firstElementChild.focus({ preventScroll: true });
    next.scrollIntoView({ block: "center" });
    return;
  }
}

function sortTasks(button) {
  const key = button.dataset.sort;
  const rows = [...button.closest("table").querySelectorAll("tr[data-from]")];
  rows.sort((a, b) => b.dataset[key] - a.dataset[key]);
  button.closest("tbody").append(...rows);
}

// A link may have to clear the controls, so they are saved for the way back.
function saveControls() {
  const controls = [...form.querySelectorAll("input, select")].map(({ value, checked }) => ({ value, checked }));
  history.replaceState({ controls }, "");
}

function restoreControls({ state }) {
  const controls = form.querySelectorAll("input, select");
  state?.controls.forEach((saved, at) => Object.assign(controls[at], saved));
  apply();
}

function reveal(id) {
  const element = document.getElementById(id);
  if (!messages.has(element)) return;
  if (element.hidden) {
    form.reset();
    apply();
  }
  element.open = true;
  element.scrollIntoView();
  element.firstElementChild.focus();
}

function opened({ target }) {
  if (!target.open) return;
  markText(messages.get(target));
  const match = target.querySelector("mark.current") ?? target.querySelector("pre mark");
  if (target.contains(document.activeElement)) match?.scrollIntoView({ block: "nearest" });
}

function toTop() {
  document.getElementById("messages").scrollIntoView();
}

form.addEventListener("input", () => {
  apply();
  if (list.getBoundingClientRect().top < form.getBoundingClientRect().bottom) toTop();
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  move(true);
});
list.addEventListener("toggle", opened, true);
document.addEventListener("click", (event) => {
  const choice = event.target.closest("button[data-filter]");
  const id = event.target.closest("a")?.getAttribute("href").slice(1);
  if (event.target.matches("button[data-sort]")) {
    sortTasks(event.target);
  } else if (event.target.dataset?.command) {
    const note = document.getElementById("compacted");
    note.querySelector("code").textContent = event.target.dataset.command;
    note.hidden = false;
  } else if (choice) {
    form.reset();
    form.elements[choice.dataset.filter].value = choice.value;
    apply();
    toTop();
  } else if (messages.has(document.getElementById(id))) {
    event.preventDefault();
    saveControls();
    history.pushState(null, "", `#${id}`);
    reveal(id);
    saveControls();
  }
});
document.addEventListener("pointermove", (event) => {
  const text = event.target.dataset?.tip;
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  tip.style.left = `${Math.max(Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 20), 0)}px`;
  tip.style.top = `${event.clientY + 14}px`;
});
for (const name of ["wheel", "click", "keydown"]) addEventListener(name, () => (tip.hidden = true));
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select")) return;
  const isTyping = event.target === form.query;
  // Elsewhere the arrows keep scrolling the page, or a long text.
  const arrows = isTyping || event.target.matches("summary");
  if (event.key === "/" && !isTyping) form.query.focus();
  else if ((event.key === "ArrowDown" && arrows) || (event.key === "j" && !isTyping)) move(true);
  else if (!isTyping && ((event.key === "ArrowUp" && arrows) || event.key === "k")) move(false);
  else if (!isTyping && (event.key === "n" || event.key === "N")) stepToMatch(event.key === "n");
  else return;
  event.preventDefault();
});
// Going back restores the controls after these events, and with no event of its own.
addEventListener("pageshow", () => setTimeout(apply));
addEventListener("popstate", (event) => setTimeout(restoreControls, 0, event));

form.hidden = false;
apply();
reveal(location.hash.slice(1));
