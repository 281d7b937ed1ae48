// Event handlers for every page. Elements opt in with data- attributes, since the Content Security Policy forbids inline scripts.

document.addEventListener("click", async ({ target }) => {
  const menuButton = target.closest(".menu-button");
  if (menuButton) menuButton.setAttribute("aria-expanded", menuButton.getAttribute("aria-expanded") === "false");

  // <button data-copy> copies the text of its previous sibling.
  const copyButton = target.closest("[data-copy]");
  if (copyButton) {
    const source = copyButton.previousElementSibling;
    getSelection().selectAllChildren(source);
    await navigator.clipboard?.writeText(source.textContent);
    copyButton.textContent = navigator.clipboard ? "Copied" : "Selected";
    setTimeout(() => (copyButton.textContent = "Copy"), 1500);
  }
});

// <form data-confirm="What will happen"> opens a confirmation dialog before it submits.
let confirmedForm = null;
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (!form.dataset.confirm || form === confirmedForm) return;
  event.preventDefault();
  const dialog = document.getElementById("confirm");
  dialog.querySelector("p").textContent = form.dataset.confirm;
  dialog.querySelector("[value=yes]").textContent = event.submitter?.textContent.trim() || "Go ahead";
  dialog.returnValue = "";
  dialog.onclose = () => {
    if (dialog.returnValue !== "yes") return;
    confirmedForm = form;
    form.requestSubmit(event.submitter);
    confirmedForm = null;
  };
  dialog.showModal();
});

// <select data-submit> submits its form on change.
document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-submit]")) target.form.requestSubmit();
});

// Remove an avatar's image if it fails to load, which reveals the initial behind it.
document.addEventListener("error", ({ target }) => target.matches?.(".avatar img") && target.remove(), true);
