// The theme switch, and buttons that choose among panels. The page reads well without this.
"use strict";

const themeButton = document.getElementById("theme");
themeButton.hidden = false;
themeButton.addEventListener("click", () => {
  const root = document.documentElement;
  root.dataset.theme = getComputedStyle(root).colorScheme === "dark" ? "light" : "dark";
});

const choosers = [...document.querySelectorAll("[data-panel]")];
const panelOf = (chooser) => document.getElementById("panel-" + chooser.dataset.panel);
const choosersFor = (card) => choosers.filter((chooser) => panelOf(chooser).parentNode === card);

function show(panel) {
  const card = panel.parentNode;
  for (const other of card.querySelectorAll(":scope > .panel")) other.hidden = other !== panel;
  for (const chooser of choosersFor(card)) {
    const chosen = panelOf(chooser) === panel;
    chooser.setAttribute("aria-pressed", chosen);
    chooser.tabIndex = chosen ? 0 : -1; // Tab reaches the group; arrows move within it
  }
}

function move(chooser, event) {
  const group = choosersFor(panelOf(chooser).parentNode);
  const at = group.indexOf(chooser);
  const places = {ArrowUp: at - 1, ArrowLeft: at - 1, ArrowDown: at + 1, ArrowRight: at + 1,
                  Home: 0, End: group.length - 1};
  const next = group[places[event.key]];
  if (!next || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  show(panelOf(next));
  next.focus();
}

for (const chooser of choosers) {
  chooser.setAttribute("aria-controls", panelOf(chooser).id);
  chooser.addEventListener("click", () => show(panelOf(chooser)));
  chooser.addEventListener("keydown", (event) => move(chooser, event));
}
for (const card of new Set(choosers.map((chooser) => panelOf(chooser).parentNode))) {
  show(card.querySelector(":scope > .panel"));
}
