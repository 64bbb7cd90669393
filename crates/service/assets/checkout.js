// Keeps a checkout page live. The server draws every state, and this script only puts it in place.

const RETURN_PAUSE_MS = 2500;
const SHORTEST_POLL_MS = 1000;
const RETRY_MS = 3000;

const find = (selector) => document.querySelector(selector);
const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));
const announce = (text) => {
  find("#announcer").textContent = text;
};

// The deadline is on the page's own clock, since the device's date may be wrong.
let deadline = 0;

function setDeadline(page) {
  deadline = performance.now() + 1000 * Number(page.querySelector("[role=timer]")?.dataset.seconds ?? 0);
}

function showTimeLeft() {
  const timer = find("[role=timer]");
  const seconds = Math.max(0, Math.round((deadline - performance.now()) / 1000));
  // The server's rough figure serves for anything longer.
  if (timer && seconds < 7200) {
    timer.textContent = `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`;
  }
}

async function copyRequest({ currentTarget: button }) {
  try {
    await navigator.clipboard.writeText(find("code").textContent);
    button.textContent = "Copied";
    announce("The request is copied.");
    await sleep(2000);
    button.textContent = "Copy request";
  } catch {
    find("details").open = true;
    getSelection().selectAllChildren(find("code"));
    announce("The request is selected. Copy it with your keyboard.");
  }
}

function bringToLife() {
  showTimeLeft();
  const copy = find("#copy");
  if (copy) {
    copy.hidden = false;
    copy.addEventListener("click", copyRequest);
  }
  if (find("main.paid #back")) {
    setTimeout(() => location.replace(find("#back").href), RETURN_PAUSE_MS);
  }
}

function show(page) {
  const next = page.querySelector("main");
  setDeadline(page);
  if (next.dataset.version === find("main").dataset.version) {
    return;
  }
  const focused = document.activeElement?.id;
  find("main").replaceWith(next);
  document.title = page.title;
  announce([...next.querySelectorAll(".state, .detail, .notice")].map((part) => part.textContent).join(" "));
  bringToLife();
  if (focused) {
    (document.getElementById(focused) ?? find("#back"))?.focus();
  }
}

// Each request waits at the server until the page has changed. A late payment can change any state but paid.
async function follow() {
  while (!find("main.paid")) {
    const pause = sleep(SHORTEST_POLL_MS);
    try {
      const answer = await fetch(`?seen=${encodeURIComponent(find("main").dataset.version)}`);
      if (!answer.ok) {
        throw new Error(answer.statusText);
      }
      show(new DOMParser().parseFromString(await answer.text(), "text/html"));
      find("#offline").hidden = true;
    } catch {
      find("#offline").hidden = false;
      await sleep(RETRY_MS);
    }
    await pause;
  }
}

setDeadline(document);
bringToLife();
setInterval(showTimeLeft, 500);
follow();
