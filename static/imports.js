// The upload starts when files are chosen or dropped, and shows its progress.
const uploadForm = document.getElementById("upload");
if (uploadForm) {
  const progress = uploadForm.querySelector("progress");
  const errorNote = uploadForm.querySelector(".note");
  const showError = (message) => {
    errorNote.textContent = message;
    errorNote.hidden = false;
    progress.hidden = true;
    uploadForm.elements.files.value = "";
  };

  uploadForm.addEventListener("change", ({ target }) => {
    const files = [...target.files];
    const { maxBytes, maxFiles, tooLargeMessage } = uploadForm.dataset;
    if (!files.length) return;
    if (files.length > maxFiles) return showError(`Choose at most ${maxFiles} files, or put them in a zip archive.`);
    if (files.reduce((bytes, file) => bytes + file.size, 0) > maxBytes) return showError(tooLargeMessage);
    uploadForm.elements.modified.value = files.map((file) => file.lastModified).join(" ");
    errorNote.hidden = true;
    progress.hidden = false;
    uploadForm.requestSubmit();
  });
  uploadForm.addEventListener("htmx:xhr:progress", ({ detail }) => {
    if (detail.total) progress.value = detail.loaded / detail.total;
  });
  uploadForm.addEventListener("htmx:afterRequest", ({ detail }) => {
    if (detail.xhr.status !== 200) showError(detail.xhr.status === 413 ? "The server takes no upload this large." : "The upload failed. Try again.");
  });
  for (const eventType of ["dragenter", "dragleave", "drop"]) {
    uploadForm.addEventListener(eventType, () => uploadForm.classList.toggle("drag-over", eventType === "dragenter"));
  }
}

// A correction replaces the file cards. Reopen the <details> elements that were open.
let openDetails = [];
document.addEventListener("htmx:beforeSwap", () => (openDetails = [...document.querySelectorAll("#cards details[open]")]));
document.addEventListener("htmx:afterSettle", () => openDetails.forEach(({ id }) => document.getElementById(id)?.setAttribute("open", "")));

// Enter in a file's option applies it through the change event, instead of submitting the import.
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !event.target.matches("#cards input")) return;
  event.preventDefault();
  event.target.blur();
});
