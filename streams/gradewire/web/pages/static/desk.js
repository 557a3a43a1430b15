// Suggests players while a name is typed. Every form also works without this script.

const PAUSE_MS = 120;

function suggestPlayers(input, number) {
  const list = Object.assign(document.createElement("ul"), { id: `players-${number}`, className: "suggestions" });
  let timer, request;
  list.role = "listbox";
  list.ariaLabel = "Suggestions";
  input.role = "combobox";
  input.setAttribute("aria-controls", list.id);
  input.closest(".picker").append(list);

  function show(players) {
    list.replaceChildren(...players.map(optionFor));
    list.hidden = !players.length;
    input.ariaExpanded = String(!list.hidden);
    input.removeAttribute("aria-activedescendant");
  }

  function close() {
    clearTimeout(timer);
    request?.abort();
    show([]);
  }

  function optionFor(player, index) {
    const option = Object.assign(document.createElement("li"), { id: `${list.id}-${index}`, role: "option" });
    const club = Object.assign(document.createElement("small"), { className: "soft", textContent: player.club ?? "" });
    option.append(player.text, " ", club);
    option.addEventListener("click", () => {
      input.value = player.text;
      close();
      [...input.form.querySelectorAll("[data-players]")].find((other) => !other.value)?.focus();
    });
    return option;
  }

  async function lookUp() {
    request = new AbortController();
    try {
      const address = `${input.dataset.players}?${new URLSearchParams({ q: input.value })}`;
      const answer = await fetch(address, { signal: request.signal });
      show(answer.ok ? await answer.json() : []);
    } catch (error) {
      console.debug("No players could be suggested", error);
    }
  }

  function onKey(event) {
    const options = [...list.children];
    const current = options.findIndex((option) => option.ariaSelected === "true");
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step && options.length) {
      const next = options.at((Math.max(current, step < 0 ? 0 : -1) + step) % options.length);
      for (const option of options) option.ariaSelected = String(option === next);
      input.setAttribute("aria-activedescendant", next.id);
      event.preventDefault();
    } else if (event.key === "Enter" && current >= 0) {
      options[current].click();
      event.preventDefault();
    } else if (event.key === "Escape") close();
  }

  input.addEventListener("keydown", onKey);
  input.addEventListener("input", () => {
    clearTimeout(timer);
    request?.abort();
    timer = setTimeout(lookUp, PAUSE_MS);
  });
  list.addEventListener("mousedown", (event) => event.preventDefault()); // The input keeps the focus.
  // The browser's own suggestions would cover ours. But Back restores a field only if they are on.
  const allowRestoring = () => input.removeAttribute("autocomplete");
  input.addEventListener("focus", () => input.setAttribute("autocomplete", "off"));
  input.addEventListener("blur", allowRestoring);
  input.form.addEventListener("submit", allowRestoring);
  input.addEventListener("blur", close);
  close();
}

document.querySelectorAll("[data-players]").forEach(suggestPlayers);
