const SIGNS = { fail: "✕", warn: "!", inconclusive: "?", pass: "✓", "not-applicable": "·" };
const filters = document.getElementById("filters");
const [revision, area, search] = ["revision", "area", "search"].map((id) => document.getElementById(id));
const results = [...document.querySelectorAll(".result")];
const rows = [...document.querySelectorAll("#matrix tbody tr")];

// Shows in a cell the verdict under the chosen revision, or else the gravest, and returns it.
function settle(cell) {
  cell.dataset.gravest ??= cell.className;
  const initial = cell.dataset.by[revision.selectedIndex - 1];
  const verdict = revision.value ? Object.keys(SIGNS).find((name) => name[0] === initial) : cell.dataset.gravest;
  cell.className = cell.title = verdict ?? "";
  (cell.firstElementChild ?? cell).textContent = SIGNS[verdict] ?? "";
  return verdict;
}

function filter() {
  const verdicts = new Set([...filters.querySelectorAll("input:checked")].map((box) => box.value));
  const words = search.value.toLowerCase();
  const fits = (element) =>
    (!area.value || element.dataset.area === area.value) &&
    (!words || element.textContent.toLowerCase().includes(words));
  for (const result of results) {
    const spoken = !revision.value || result.dataset.revisions.split(" ").includes(revision.value);
    result.hidden = !(verdicts.has(result.dataset.verdict) && spoken && fits(result));
  }
  for (const row of rows) {
    row.hidden = !([...row.querySelectorAll("td")].map(settle).some((verdict) => verdicts.has(verdict)) && fits(row));
  }
  filters.querySelector("output").value = `${results.filter((result) => !result.hidden).length} of ${results.length}`;
}

function reveal(hash) {
  const result = document.getElementById(hash.slice(1));
  if (result?.classList.contains("result")) {
    result.hidden = false;
    result.open = true;
    result.scrollIntoView();
  }
}

filters.hidden = false;
filters.addEventListener("input", filter);
document.addEventListener("click", (event) => reveal(event.target.closest("a[href^='#']")?.hash ?? ""));
filter();
reveal(location.hash);
