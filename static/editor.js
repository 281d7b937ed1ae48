// The placement editor: autocomplete, term lists and rule removal. Every change dispatches an `input` event, which refreshes the preview.

function notifyChange(element) {
  const termList = element.closest(".terms");
  if (termList) {
    const terms = [...termList.querySelectorAll(".chip")].map((chip) => chip.value);
    termList.querySelector("[type=hidden]").value = JSON.stringify(terms);
  }
  element.dispatchEvent(new Event("input", { bubbles: true }));
}

function addTerms(input, texts) {
  const termList = input.closest(".terms");
  for (const text of texts.map((text) => text.trim()).filter(Boolean)) {
    const chip = termList.querySelector("template").content.firstElementChild.cloneNode(true);
    chip.value = text;
    chip.firstElementChild.textContent = [...input.list.options].find(({ value }) => value === text)?.label ?? text;
    input.before(chip);
  }
  input.value = "";
  notifyChange(termList);
}

async function loadSuggestions(input) {
  const text = input.value;
  const response = await fetch(`${input.dataset.suggest}?q=${encodeURIComponent(text)}`);
  if (!response.ok || response.redirected) return;
  const { options } = await response.json();
  if (input.value === text) input.list.replaceChildren(...options.map(([value, label]) => new Option(label || value, value)));
}

document.addEventListener("focusin", ({ target }) => target.matches("[data-suggest]") && loadSuggestions(target));

document.addEventListener("input", ({ target, inputType }) => {
  if (target.closest(".editor > fieldset")) document.querySelector("[data-unsaved]").hidden = false;
  if (!target.matches("[data-suggest]")) return;
  // Browsers report a selected <datalist> option with no inputType, or as a replacement.
  const isSuggestionSelected = !inputType || inputType === "insertReplacementText";
  if (isSuggestionSelected && target.closest(".terms")) addTerms(target, [target.value]);
  loadSuggestions(target);
});

// Enter adds the term. It must not submit the form, since saving takes effect in the live shop.
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.target.matches(".editor input")) return;
  event.preventDefault();
  if (event.target.closest(".terms")) addTerms(event.target, [event.target.value]);
});

// Pasted multi-line text, such as a spreadsheet column, adds one term for each line.
document.addEventListener("paste", (event) => {
  const lines = event.clipboardData.getData("text").split("\n");
  if (lines.length < 2 || !event.target.matches(".terms input")) return;
  event.preventDefault();
  addTerms(event.target, lines);
});

document.addEventListener("click", ({ target }) => {
  const removable = target.closest("[data-remove]")?.closest("[data-removable]");
  if (!removable) return;
  const parent = removable.parentElement;
  removable.remove();
  parent.closest(".terms, .card").querySelector(":scope > [data-suggest], footer button")?.focus();
  notifyChange(parent);
});

document.addEventListener("htmx:afterSwap", ({ detail: { target } }) => {
  if (target.id !== "rules") return;
  target.lastElementChild.querySelector(".fields :is(input:not([type=hidden]), select)").focus();
  notifyChange(target);
});
