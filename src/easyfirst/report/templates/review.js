// An answer is a class's number, or CANNOT_TELL. A row is known by its card's id, such as "train-17".
const CANNOT_TELL = -1;
const data = JSON.parse(document.getElementById("data").textContent);
const [cards, filter, undo, dialog] = ["#cards", "#filter", "#undo", "dialog"].map((one) => document.querySelector(one));
const search = dialog.querySelector("input");
const steps = []; // For undo: a row, and the decision that it had before
let decisions = {}; // By row: the answer, the `earlier` answer that it was made over, and the row's line
let queue, current;

// Decisions

function load() {
  try {
    decisions = JSON.parse(localStorage.getItem(data.storage)) ?? decisions;
  } catch {
    document.getElementById("unsaved").hidden = false;
  }
}

function store(id, decision) {
  if (document.getElementById("unsaved").hidden) load(); // Another tab may have added some.
  if (decision) decisions[id] = decision;
  else delete decisions[id];
  try {
    localStorage.setItem(data.storage, JSON.stringify(decisions));
  } catch {
    document.getElementById("unsaved").hidden = false;
  }
}

// A decision made here holds, unless the file of reviews has since been given another answer for the row.
function answerOf(id) {
  const decision = decisions[id];
  const earlier = data.rows[id]?.earlier ?? null;
  return decision && (earlier === null || earlier === decision.earlier) ? decision.answer : earlier;
}

function decide(answer) {
  const id = current.id;
  steps.push({ id, queue, decision: decisions[id] });
  store(id, { ...data.rows[id], answer });
  mark(current);
  const shown = shownCards();
  const later = shown.slice(shown.indexOf(current) + 1);
  select([...later, ...shown].find(isOpen) ?? current);
}

function takeBack() {
  const step = steps.pop();
  if (!step) return;
  store(step.id, step.decision);
  const card = document.getElementById(step.id);
  mark(card);
  if (card.hidden) {
    filter.value = "";
    show(step.queue);
  }
  select(card);
}

function download() {
  const quoted = (text) => `"${text.replaceAll('"', '""')}"`;
  const lines = [data.header.join(",")];
  for (const [id, row] of Object.entries({ ...decisions, ...data.rows })) {
    const answer = answerOf(id);
    if (answer === null) continue;
    const label = answer === CANNOT_TELL ? "" : quoted(data.cells[answer]);
    lines.push([row.index, label, row.split, row.key, row.order].join(","));
  }
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob(["\ufeff", lines.join("\r\n"), "\r\n"], { type: "text/csv" }));
  link.download = data.download;
  link.click();
}

// What is shown

const isOpen = (card) => answerOf(card.id) === null;
const shownCards = () => [...cards.children].filter((card) => !card.hidden);

function mark(card) {
  const answer = answerOf(card.id);
  for (const button of card.querySelectorAll("[data-answer]")) {
    button.setAttribute("aria-pressed", Number(button.dataset.answer) === answer);
  }
  let words = `Changed to ${data.classes[answer]}`;
  if (answer === null) words = "";
  else if (answer === CANNOT_TELL) words = "Cannot tell";
  else if (answer === data.rows[card.id].label) words = "Kept";
  card.querySelector("output").textContent = words;
}

function show(name) {
  queue = name;
  for (const button of document.querySelectorAll("[data-queue]")) {
    button.setAttribute("aria-pressed", button.dataset.queue === name);
  }
  for (const note of document.querySelectorAll("[data-about]")) note.hidden = note.dataset.about !== name;
  for (const card of cards.children) card.hidden = true;
  for (const id of data.queues[name]) {
    const card = cards.appendChild(document.getElementById(id));
    card.hidden = filter.value !== "" && data.rows[id].label !== Number(filter.value);
  }
  const shown = shownCards();
  document.getElementById("empty").hidden = shown.length > 0;
  select(shown.find(isOpen) ?? shown[0], false);
}

function select(card, scrolls = true) {
  current?.classList.remove("current");
  current = card;
  current?.classList.add("current");
  if (scrolls && current) {
    current.focus({ preventScroll: true });
    current.scrollIntoView({ block: "nearest" });
  }
  showProgress();
}

// The sample counts only as far as its first row without an answer.
function showProgress() {
  const ids = data.queues[queue];
  const answered = ids.filter((id) => answerOf(id) !== null);
  const changed = answered.filter((id) => ![CANNOT_TELL, data.rows[id].label].includes(answerOf(id)));
  let [done, goal] = [answered.length, ids.length];
  let words = `${done} of ${goal} reviewed, and ${changed.length} changed.`;
  if (queue === "sample") {
    const gap = ids.findIndex((id) => answerOf(id) === null);
    done = gap < 0 ? ids.length : gap;
    goal = Math.min(ids.length, done > data.usual ? ids.length : data.usual);
    words = `${done} of ${goal} in the sample.${done >= Math.min(goal, data.usual) ? " That is enough to download." : ""}`;
  }
  Object.assign(document.querySelector("progress"), { value: done, max: goal || 1 });
  document.getElementById("progress").textContent = words;
  undo.disabled = !steps.length;
}

// The list of every class

function narrowClasses() {
  for (const button of dialog.querySelectorAll("[data-answer]")) {
    button.hidden = !button.textContent.toLowerCase().includes(search.value.toLowerCase());
  }
}

function firstMatch() {
  const matches = [...dialog.querySelectorAll("[data-answer]:not([hidden])")];
  return matches.find((button) => button.textContent.toLowerCase() === search.value.toLowerCase()) ?? matches[0];
}

// Keys, clicks and touches

cards.addEventListener("click", ({ target }) => {
  const [card, button] = [target.closest("article"), target.closest("button")];
  if (card) select(card, false);
  if (button?.dataset.answer) decide(Number(button.dataset.answer));
  else if (button) {
    search.value = "";
    narrowClasses();
    dialog.showModal();
  }
});

dialog.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (button) dialog.close();
  if (button?.dataset.answer) decide(Number(button.dataset.answer));
});

search.addEventListener("input", narrowClasses);
search.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !search.value) return;
  event.preventDefault();
  firstMatch()?.click();
});

document.addEventListener("keydown", (event) => {
  if (dialog.open || event.target === filter || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toLowerCase();
  const button = [...(current?.querySelectorAll("button") ?? [])].find((each) => each.dataset.key === key);
  const shown = shownCards();
  if (key === "j" || key === "k") select(shown[shown.indexOf(current) + (key === "j" ? 1 : -1)] ?? current);
  else if (event.repeat) return; // A key that is held down must not answer for rows that nobody saw.
  else if (key === "u") takeBack();
  else if (button) button.click();
  else return;
  event.preventDefault();
});

for (const button of document.querySelectorAll("[data-queue]")) {
  button.addEventListener("click", () => {
    show(button.dataset.queue);
    select(current);
  });
}
filter.addEventListener("change", () => {
  show(queue);
  select(current);
});
undo.addEventListener("click", takeBack);
document.getElementById("download").addEventListener("click", download);
window.addEventListener("storage", refresh);

function refresh() {
  load();
  [...cards.children].forEach(mark);
  show(queue ?? "sample");
}

refresh();
if (data.queues.sample.some((id) => id in decisions)) select(current);
