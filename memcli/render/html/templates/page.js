"use strict";

const form = document.getElementById("filters");
const list = document.getElementById("list");
const messages = [...list.children].map((element) => ({
  element,
  text: element.textContent.toLowerCase(),
  tokens: Number(element.dataset.tokens),
}));

function filter() {
  const choices = new FormData(form);
  const words = choices.get("query").toLowerCase().split(/\s+/);
  const levels = choices.getAll("level");
  let shown = 0;
  let tokens = 0;
  for (const message of messages) {
    const { level, cut } = message.element.dataset;
    const matches =
      levels.includes(level) && (cut || !choices.has("cuts")) && words.every((word) => message.text.includes(word));
    message.element.hidden = !matches;
    if (matches) {
      shown += 1;
      tokens += message.tokens;
    }
  }
  const number = (value) => value.toLocaleString("en");
  form.shown.value = `${number(shown)} of ${number(messages.length)} shown, ${number(tokens)} tokens`;
}

function sort() {
  const ordered = form.heaviest.checked ? [...messages].sort((a, b) => b.tokens - a.tokens) : messages;
  for (const { element } of ordered) list.append(element);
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
  if (element?.parentElement !== list) return false;
  if (element.hidden) {
    form.reset();
    sort();
    filter();
  }
  element.open = true;
  element.scrollIntoView();
  element.firstElementChild.focus();
  return true;
}

form.addEventListener("input", (event) => (event.target === form.heaviest ? sort() : filter()));
form.addEventListener("submit", (event) => {
  event.preventDefault();
  move(true);
});
document.addEventListener("click", (event) => {
  if (reveal(event.target.closest("a")?.getAttribute("href").slice(1))) event.preventDefault();
});
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const isTyping = event.target === form.query;
  // Elsewhere the arrows keep scrolling the page, or a long text.
  const arrows = isTyping || event.target.matches("summary");
  if (event.key === "/" && !isTyping) form.query.focus();
  else if ((event.key === "ArrowDown" && arrows) || (event.key === "j" && !isTyping)) move(true);
  else if (!isTyping && ((event.key === "ArrowUp" && arrows) || event.key === "k")) move(false);
  else return;
  event.preventDefault();
});

form.hidden = false;
filter();
reveal(location.hash.slice(1));
