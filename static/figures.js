// Draws every [data-figure] in the page's theme. Plotly is large, so it is loaded only when the first figure appears.
const plotlyUrl = document.currentScript.dataset.plotly;
const darkModeQuery = matchMedia("(prefers-color-scheme: dark)");
let plotlyLoaded;

function loadPlotly() {
  plotlyLoaded ??= new Promise((onload) => document.head.append(Object.assign(document.createElement("script"), { src: plotlyUrl, onload })));
  return plotlyLoaded;
}

// Returns the computed colour of the CSS custom property `name`, with light-dark() resolved.
function getThemeColour(name) {
  const probe = document.body.appendChild(document.createElement("span"));
  probe.style.color = `var(--${name})`;
  const colour = getComputedStyle(probe).color;
  probe.remove();
  return colour;
}

async function drawFigure(element) {
  await loadPlotly();
  const { data, layout } = JSON.parse(element.dataset.figure);
  const theme = layout.template.layout;
  const axisColours = { gridcolor: getThemeColour("line"), linecolor: getThemeColour("line-strong") };
  theme.font = { family: getComputedStyle(element).fontFamily, size: 12, color: getThemeColour("muted") };
  theme.hoverlabel = { bgcolor: getThemeColour("surface"), bordercolor: getThemeColour("line-strong"), font: { ...theme.font, color: getThemeColour("text") } };
  theme.modebar = { bgcolor: "rgba(0,0,0,0)", color: getThemeColour("line-strong"), activecolor: getThemeColour("accent") };
  theme.scene = { xaxis: axisColours, yaxis: axisColours, zaxis: axisColours };
  Object.assign(theme.xaxis, axisColours);
  Object.assign(theme.yaxis, axisColours);
  await Plotly.react(element, data, layout, {
    responsive: true,
    displaylogo: false,
    showSendToCloud: false,
    modeBarButtonsToRemove: ["select2d", "lasso2d", "autoScale2d"],
  });
  element.dataset.drawn = "";
}

htmx.onLoad(() => document.querySelectorAll("[data-figure]:not([data-drawn])").forEach(drawFigure));
document.addEventListener("htmx:beforeCleanupElement", ({ target }) => target.dataset?.drawn === "" && Plotly.purge(target));
darkModeQuery.addEventListener("change", () => document.querySelectorAll("[data-figure]").forEach(drawFigure));
