"use strict";
// The page is whole without this script. It adds the charts' read-outs, the theme's button, and full printing.

function makeInteractive(chart) {
  const svg = chart.querySelector(".plot > svg");
  const cursor = chart.querySelector(".cursor");
  const title = chart.querySelector(".legend p");
  const restingTitle = title.textContent;
  const lines = [...chart.querySelectorAll(".legend button")].map((button, place) => ({
    button,
    resting: button.querySelector("b").textContent,
    drawing: svg.children[place],
    points: JSON.parse(button.dataset.points).map(([at, x, y]) => ({ at, x, y })),
  }));
  const distinct = new Map(lines.flatMap((line) => line.points).map((point) => [point.at, point]));
  const stops = [...distinct.values()].sort((one, other) => one.at - other.at);
  let current = stops.length;

  // A line that has no point at the cursor shows its nearest one, and says where that is.
  function reading(points, stop) {
    if (!points.length || stop.at > points.at(-1).at) return "ended";
    if (chart.classList.contains("steps")) return points.find((point) => point.at >= stop.at).y;
    const point = points[nearest(points, stop.at)];
    return point.at === stop.at ? point.y : `${point.y} at ${point.x}`;
  }

  // Without a stop, each line shows what it did at first.
  function readAt(place) {
    const stop = stops[place];
    current = stop ? place : stops.length;
    cursor.hidden = !stop;
    if (stop) cursor.style.left = `${stop.at}%`;
    title.textContent = stop ? `At ${stop.x} ${chart.dataset.xLabel}` : restingTitle;
    for (const { button, points, resting } of lines) {
      button.querySelector("b").textContent = stop ? reading(points, stop) : resting;
    }
  }

  function follow(event) {
    const box = svg.getBoundingClientRect();
    readAt(nearest(stops, (100 * (event.clientX - box.left)) / box.width));
  }

  svg.addEventListener("pointermove", follow);
  svg.addEventListener("pointerdown", follow);
  svg.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && readAt(null));
  svg.addEventListener("keydown", (event) => {
    if (event.key === "ArrowLeft") readAt(Math.max(0, current - 1));
    if (event.key === "ArrowRight") readAt(Math.min(stops.length - 1, current + 1));
  });

  for (const { button, drawing } of lines) {
    const point = (isOn) => [svg, drawing].forEach((element) => element.classList.toggle("pointed", isOn));
    button.addEventListener("pointerenter", () => point(true));
    button.addEventListener("pointerleave", () => point(false));
    button.addEventListener("click", () => button.setAttribute("aria-pressed", drawing.classList.toggle("picked")));
  }
}

function nearest(points, at) {
  const distances = points.map((point) => Math.abs(point.at - at));
  return distances.indexOf(Math.min(...distances));
}

document.querySelectorAll(".chart").forEach(makeInteractive);

const theme = document.getElementById("theme");
theme.hidden = false;
theme.addEventListener("click", () => {
  const root = document.documentElement;
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
});

// Every folded table is printed. Folded examples are not, since they can run to hundreds of pages.
let openedToPrint = [];
addEventListener("beforeprint", () => {
  openedToPrint = [...document.querySelectorAll("section > details:not([open], .more)")];
  openedToPrint.forEach((details) => (details.open = true));
});
addEventListener("afterprint", () => openedToPrint.forEach((details) => (details.open = false)));
