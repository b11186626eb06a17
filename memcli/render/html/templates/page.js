"use strict";

const MOST_MARKS = 2000;
const form = document.getElementById("filters");
const list = document.getElementById("list");
const tip = document.getElementById("tip");
const messages = new Map(
  [...list.children].map((element) => {
    const texts = [...element.querySelectorAll("pre")].map((pre) => pre.textContent);
    const preview = element.querySelector(".preview");
    return [element, { element, texts, preview, opening: preview.textContent, ...element.dataset }];
  }),
);
let patterns = [];
let order = "";
let view = "";

const isAfter = () => view === "after";
const textOf = (message) => message.texts.at(isAfter() ? -1 : 0);
const tokensOf = (message) => Number(isAfter() ? (message.after ?? message.tokens) : message.tokens);

// The list is always worked out from the controls, whatever has changed them.
function apply() {
  const choices = new FormData(form);
  const [kind, tool, levels] = [choices.get("kind"), choices.get("tool"), choices.getAll("level")];
  const words = choices.get("query").split(/\s+/).filter(Boolean);
  patterns = words.map((word) => new RegExp(word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i"));
  const wasAfter = isAfter();
  view = list.dataset.view = choices.get("view") ?? "";
  let [shown, tokens] = [0, 0];
  for (const message of messages.values()) {
    const matches =
      levels.includes(message.level) &&
      (!kind || message.kind === kind) &&
      (!tool || `, ${message.tools}, `.includes(`, ${tool}, `)) &&
      (view === "cuts" ? message.cut : !(isAfter() && message.cut === "removed")) &&
      patterns.every((pattern) => pattern.test(textOf(message)));
    message.element.hidden = !matches;
    if (wasAfter !== isAfter()) message.element.open = isAfter() && message.cut !== "removed";
    if (!matches) continue;
    shown += 1;
    tokens += tokensOf(message);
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
  if (target.contains(document.activeElement)) target.querySelector("pre mark")?.scrollIntoView({ block: "nearest" });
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
  if (choice) {
    form.reset();
    form.elements[choice.dataset.filter].value = choice.value;
    apply();
    toTop();
  } else if (messages.has(document.getElementById(id))) {
    event.preventDefault();
    history.pushState(null, "", `#${id}`);
    reveal(id);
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
  else return;
  event.preventDefault();
});
// Going back restores the controls after these events, and with no event of its own.
for (const name of ["pageshow", "popstate"]) addEventListener(name, () => setTimeout(apply));

form.hidden = false;
apply();
reveal(location.hash.slice(1));
