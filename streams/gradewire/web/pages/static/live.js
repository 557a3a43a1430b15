// Keeps a page current. The server renders everything: when the pool's stream says that a grade
// changed, this fetches the page again and patches the parts marked data-live.

const PAUSE_MS = 1000; // At least this long between two fetches.
const QUIET_MS = 15000; // Not every change moves a grade, so look now and then anyway.
const NO_STREAM_MS = 4000;
const FETCH_MS = 20000;
const WORDS = { live: "Live", paused: "Paused", away: "Reconnecting" };
const calm = matchMedia("(prefers-reduced-motion: reduce)");

const keyOf = (node) => node.dataset?.key;

// Makes `old` like `fresh`. Nodes are kept where they can be, and with them focus and selection.
function patch(old, fresh) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.isEqualNode(fresh)) return;
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue; // "open" is the reader's choice.
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
}

function patchChildren(old, fresh) {
  const nameOf = (node) => `${node.nodeName} ${keyOf(node) ?? ""}`;
  const spare = new Map();
  for (const node of old.childNodes) spare.set(nameOf(node), [...(spare.get(nameOf(node)) ?? []), node]);
  const wanted = [...fresh.childNodes].map((node) => {
    const kept = spare.get(nameOf(node))?.shift();
    if (kept) patch(kept, node);
    return kept ?? node;
  });
  for (const node of [...spare.values()].flat()) node.remove();
  // A node that is moved loses focus, so the others are arranged around the one that has it.
  let next = null;
  for (const node of wanted.reverse()) {
    const placed = node.parentNode === old && node.nextSibling === next;
    if (!placed && !node.contains(document.activeElement)) old.insertBefore(node, next);
    next = node;
  }
}

function survey(region) {
  const rows = [...region.querySelectorAll("[data-value]")];
  return new Map(rows.map((row) => [row, { top: row.offsetTop, value: Number(row.dataset.value) }]));
}

// Slides each row from its old place, and tints those whose figure changed.
function showMoves(before, after) {
  const colours = getComputedStyle(document.documentElement);
  for (const [row, now] of after) {
    const then = before.get(row);
    if (then && then.top !== now.top && !calm.matches) {
      const from = `translateY(${then.top - now.top}px)`;
      row.animate({ transform: [from, "none"] }, { duration: 450, easing: "ease-out" });
    }
    if (then?.value !== now.value) {
      const tint = colours.getPropertyValue(now.value < then?.value ? "--down-tint" : "--tint");
      row.animate([{ backgroundColor: tint, offset: 0 }], { duration: 2500, easing: "ease-in" });
    }
  }
}

function show(page) {
  for (const region of document.querySelectorAll("[data-live]")) {
    const fresh = page.getElementById(region.id);
    if (!fresh) continue;
    const focused = region.contains(document.activeElement);
    const before = survey(region);
    patchChildren(region, fresh);
    showMoves(before, survey(region));
    if (focused && !region.contains(document.activeElement)) region.focus({ preventScroll: true });
  }
}

function follow(button) {
  let stream, timer, fetching, stale, paused;
  let notBefore = 0;
  const running = () => !paused && !document.hidden;

  function say(state) {
    button.dataset.state = state;
    button.textContent = WORDS[state];
    button.title = paused ? "Resume live updates" : "Pause live updates";
  }

  function schedule(delay) {
    clearTimeout(timer);
    if (running()) timer = setTimeout(refresh, Math.max(delay, 0));
  }

  function changed() {
    if (stale) return;
    stale = true;
    if (!fetching) schedule(notBefore - performance.now());
  }

  // A browser gives a host few connections, so a tab out of sight gives its stream back.
  function listen() {
    if (!running() || !button.dataset.stream) return stream?.close();
    if (stream && stream.readyState !== EventSource.CLOSED) return;
    stream = new EventSource(button.dataset.stream);
    for (const type of ["open", "message"]) stream.addEventListener(type, changed);
  }

  async function refresh() {
    const started = performance.now();
    let state = "away";
    [fetching, stale] = [true, false];
    try {
      const answer = await fetch(location.href, { signal: AbortSignal.timeout(FETCH_MS) });
      if (answer.status === 404 && running()) return location.reload(); // It was hidden or removed.
      if (answer.ok) {
        const page = new DOMParser().parseFromString(await answer.text(), "text/html");
        if (running()) show(page);
        state = "live";
      }
    } catch (error) {
      console.debug("The page could not be refreshed", error);
    }
    fetching = false;
    if (!paused) say(state);
    const pause = Math.max(PAUSE_MS, 3 * (performance.now() - started)); // A slow server is asked less often.
    const heard = state === "live" && stream?.readyState === EventSource.OPEN;
    notBefore = performance.now() + Math.min(pause, QUIET_MS);
    schedule(stale ? notBefore - performance.now() : heard ? QUIET_MS : NO_STREAM_MS);
    listen();
  }

  function restart() {
    say(paused ? "paused" : "live");
    stale = false;
    listen();
    if (!fetching) schedule(NO_STREAM_MS);
  }

  button.addEventListener("click", () => {
    paused = !paused;
    restart();
  });
  document.addEventListener("visibilitychange", restart);
  button.hidden = false;
  restart();
}

// The wall: nobody is there to scroll, so rows that do not fit are shown a screen at a time.
function attendWall(button) {
  button.hidden = !document.fullscreenEnabled;
  button.addEventListener("click", () => {
    if (document.fullscreenElement) document.exitFullscreen();
    else document.documentElement.requestFullscreen();
  });
  setInterval(() => {
    const sheets = document.querySelector(".sheets");
    if (!sheets || document.getElementById("live").dataset.state === "paused") return;
    const atEnd = sheets.scrollTop + sheets.clientHeight >= sheets.scrollHeight - 2;
    const top = atEnd ? 0 : sheets.scrollTop + sheets.clientHeight * 0.75; // The headings cover some rows.
    sheets.scrollTo({ top, behavior: calm.matches ? "auto" : "smooth" });
  }, 10000);
}

function acceptDrops(zone) {
  const input = zone.querySelector("input");
  const checkSize = () => {
    const large = input.files[0]?.size > Number(input.dataset.mostBytes);
    input.setCustomValidity(large ? "This file is too large. Split it into smaller ones." : "");
  };
  input.addEventListener("change", checkSize);
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    zone.classList.add("over");
  });
  document.addEventListener("dragleave", () => zone.classList.remove("over"));
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    zone.classList.remove("over");
    if (!event.dataTransfer.files.length) return;
    const one = new DataTransfer();
    one.items.add(event.dataTransfer.files[0]);
    input.files = one.files;
    checkSize();
  });
}

document.querySelectorAll("#live").forEach(follow);
document.querySelectorAll("#full-screen").forEach(attendWall);
document.querySelectorAll(".drop").forEach(acceptDrops);
