// While a study runs, its figures stay on the page (hx-preserve) and are given new data, so they do not flicker.

document.addEventListener("htmx:beforeRequest", (event) => {
  const inUseSelector = "[data-figure]:not([data-drawn]), [data-figure]:active, select:focus";
  if (event.target.id === "live" && event.target.querySelector(inUseSelector)) event.preventDefault();
});

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (detail.target.id !== "live") return;
  const newDocument = new DOMParser().parseFromString(detail.serverResponse, "text/html");
  for (const newFigure of newDocument.querySelectorAll("[hx-preserve] > [data-figure]")) {
    const currentFigure = document.getElementById(newFigure.parentElement.id)?.firstElementChild;
    if (!currentFigure || currentFigure.dataset.figure === newFigure.dataset.figure) continue;
    currentFigure.dataset.figure = newFigure.dataset.figure;
    currentFigure.style.height = newFigure.style.height;
    delete currentFigure.dataset.drawn;
  }
});

// Plotly fits a 3D scene to its height alone, so a narrow figure needs a larger camera distance.
htmx.onLoad(() => {
  for (const element of document.querySelectorAll("[data-figure]:not([data-drawn])")) {
    const figure = JSON.parse(element.dataset.figure);
    const eye = figure.layout.scene?.camera.eye;
    const distance = Math.max(1, (1.25 * figure.layout.height) / element.clientWidth);
    if (!eye || distance === 1) continue;
    for (const axis in eye) eye[axis] *= distance;
    element.dataset.figure = JSON.stringify(figure);
  }
});
