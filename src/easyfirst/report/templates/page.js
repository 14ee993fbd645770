"use strict";
// The page is whole without this script. It adds the theme's button, and full printing.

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
