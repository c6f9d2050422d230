// Keeps a page current without losing a zoom or a form, and says so when it cannot.
const refreshSeconds = 10;
const staleSeconds = 60;
let refreshedAt = Date.now();
let edited = "edited" in document.body.dataset;

// The answer to a form is never posted again by a reload.
if (document.body.dataset.address) history.replaceState(null, "", document.body.dataset.address);
addEventListener("input", (event) => (edited ||= event.target.form?.method === "post"));

// An empty form for planned work starts with the next hour, on the reader's clock.
function fillPlan() {
  const fields = document.getElementById("plan")?.elements;
  if (!fields || fields.start.value) return;
  const now = Date.now() - new Date().getTimezoneOffset() * 60_000;
  fields.start.value = new Date(now).toISOString().slice(0, 16);
  fields.end.value = new Date(now + 3_600_000).toISOString().slice(0, 16);
  fields.timezone.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
}
fillPlan();

function isBusy() {
  return edited || document.activeElement.matches("input, textarea") || !getSelection().isCollapsed;
}

async function refresh() {
  const answer = await fetch(location.origin + location.pathname + location.search, {
    signal: AbortSignal.timeout(staleSeconds * 1000),
  });
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  if (isBusy()) return; // The reader began to type meanwhile.
  const drawn = [...document.querySelectorAll(".chart")];
  const blanks = page.querySelectorAll(".chart");
  if (!page.querySelector("main#console")) throw new Error("That is not the console's answer.");
  if (blanks.length !== drawn.length) return location.reload();
  const focused = document.activeElement.getAttribute("href");
  blanks.forEach((blank, at) => {
    drawn[at].style.height = blank.style.height;
    blank.replaceWith(drawn[at]);
  });
  const scrolled = scrollY;
  for (const part of ["main", "footer"]) {
    document.querySelector(part).replaceWith(page.querySelector(part));
  }
  scrollTo(0, scrolled);
  fillPlan();
  document.querySelector(`main a[href="${CSS.escape(focused)}"]`)?.focus({ preventScroll: true });
  document.title = page.title;
  for (const chart of drawn) {
    const { data, layout } = JSON.parse(chart.nextElementSibling.textContent);
    await Plotly.react(chart, data, layout, config);
  }
  refreshedAt = Date.now();
}

function markAge(failed) {
  const outdated = failed || Date.now() - refreshedAt > staleSeconds * 1000;
  const reason = failed ? ": the watcher does not answer" : "";
  document.body.classList.toggle("outdated", outdated);
  document.getElementById("outdated").textContent = outdated ? `This page is out of date${reason}.` : "";
}

async function keepCurrent() {
  try {
    if (!document.hidden && !isBusy()) await refresh();
    markAge(false);
  } catch {
    markAge(true);
  }
  setTimeout(keepCurrent, refreshSeconds * 1000);
}

if ("live" in document.body.dataset) {
  setTimeout(keepCurrent, refreshSeconds * 1000);
  // A page that slept in a pocket must not show its old green.
  document.addEventListener("visibilitychange", () => markAge(false));
}
