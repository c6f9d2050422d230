// The buttons are listed, because Plotly's own set can include one that uploads the chart.
const config = {
  responsive: true,
  displaylogo: false,
  showTips: false,
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
};

const charts = document.querySelectorAll(".chart");
// The width in pixels that A4 and Letter both leave between their margins.
const printedWidth = 690;

async function drawCharts() {
  for (const chart of charts) {
    // Plotly would take a swipe for a zoom, and the page could not be scrolled. A tap still hovers.
    chart.addEventListener("touchstart", (event) => event.stopPropagation(), { capture: true });
    const { data, layout } = JSON.parse(chart.nextElementSibling.textContent);
    await Plotly.newPlot(chart, data, layout, config);
  }
  document.body.classList.add("drawn");
}

function setWidths(width) {
  for (const chart of charts) {
    if (chart.layout) {
      Plotly.relayout(chart, { width, height: parseFloat(chart.style.height), autosize: !width });
    }
  }
}

addEventListener("beforeprint", () => setWidths(printedWidth));
addEventListener("afterprint", () => setWidths(null));

for (const button of document.querySelectorAll("[data-zoom]")) {
  button.addEventListener("click", () => {
    const [name, start, end] = JSON.parse(button.dataset.zoom);
    const panel = document.getElementById(name);
    Plotly.relayout(panel.querySelector(".chart"), { "xaxis.range": [start, end] });
    panel.scrollIntoView();
  });
}

for (const button of document.querySelectorAll(".unfold")) {
  button.addEventListener("click", () => button.parentElement.classList.add("unfolded"));
}

drawCharts();
