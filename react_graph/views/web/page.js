"use strict";

const all = (selector) => [...document.querySelectorAll(selector)];
const stops = all(".stop");
const nodes = all("svg .node");
const edges = all("svg .edge");
const [back, forward, scrub, place, spoken] = ["back", "forward", "scrub", "place", "spoken"].map(
  (id) => document.getElementById(id),
);
const stepCount = all(".step").length;
let current = 0;

function describe(stop) {
  const step = stop.closest(".step")?.dataset.step;
  const label = stop.querySelector(".label").textContent;
  return step ? `Step ${step} of ${stepCount}: ${label}` : label[0].toUpperCase() + label.slice(1);
}

function light(index) {
  stops[current].removeAttribute("aria-current");
  current = Math.max(0, Math.min(index, stops.length - 1));
  const stop = stops[current];
  const node = stop.dataset.node;
  const before = stops[current - 1]?.dataset.node;
  stop.setAttribute("aria-current", "step");
  for (const one of nodes) one.classList.toggle("lit", one.dataset.node === node);
  for (const one of edges) {
    one.classList.toggle("lit", one.dataset.source === before && one.dataset.target === node);
  }
  scrub.value = current;
  place.textContent = describe(stop);
  scrub.setAttribute("aria-valuetext", place.textContent);
  back.setAttribute("aria-disabled", current === 0);
  forward.setAttribute("aria-disabled", current === stops.length - 1);
  return stop;
}

function go(index) {
  const stop = light(index);
  const tall = stop.offsetHeight > innerHeight / 2;
  stop.scrollIntoView({ block: tall ? "start" : "nearest" });
  spoken.textContent = place.textContent;
  return stop;
}

function onKey(event) {
  if (event.altKey || event.ctrlKey || event.metaKey || event.shiftKey) return;
  if (event.target === scrub) return;
  const index = {
    ArrowRight: current + 1,
    ArrowDown: current + 1,
    ArrowLeft: current - 1,
    ArrowUp: current - 1,
    Home: 0,
    End: stops.length - 1,
  }[event.key];
  if (index === undefined) return;
  event.preventDefault();
  // With the focus here, a screen reader reads this stop and Tab reaches its folds.
  go(index).focus({ preventScroll: true });
}

function onClick({ target }) {
  const button = target.closest(".copy");
  if (button) copy(button);
  const stop = target.closest(".stop") ?? target.closest(".step")?.querySelector(".stop");
  if (stop) light(stops.indexOf(stop));
}

function nextVisit(node) {
  const visits = [...stops.keys()].filter((index) => stops[index].dataset.node === node);
  if (visits.length) go(visits.find((index) => index > current) ?? visits[0]);
}

async function copy(button) {
  const code = button.previousElementSibling;
  try {
    await navigator.clipboard.writeText(code.textContent);
    button.textContent = "Copied";
  } catch {
    getSelection().selectAllChildren(code);
    button.textContent = "Selected";
  }
  spoken.textContent = button.textContent;
  setTimeout(() => (button.textContent = "Copy"), 1500);
}

function followLink() {
  const stop = document.getElementById(location.hash.slice(1))?.querySelector(".stop");
  if (stop) go(stops.indexOf(stop));
}

addEventListener("click", onClick);
if (stops.length) {
  document.querySelector("nav").hidden = false;
  scrub.max = stops.length - 1;
  scrub.addEventListener("input", () => go(scrub.valueAsNumber));
  back.addEventListener("click", () => go(current - 1));
  forward.addEventListener("click", () => go(current + 1));
  for (const node of nodes) node.addEventListener("click", () => nextVisit(node.dataset.node));
  addEventListener("keydown", onKey);
  addEventListener("hashchange", followLink);
  // An unfinished run opens where it stands.
  light(document.querySelector(".outcome:is(.warn, .bad)") ? stops.length - 1 : 0);
  followLink();
}
