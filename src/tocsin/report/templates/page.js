// The buttons are listed, because Plotly's own set can include one that uploads the chart.
const config = {
  responsive: true,
  displaylogo: false,
  showTips: false,
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
};

const charts = document.querySelectorAll(".chart");
// In pixels, what A4 and Letter both leave between their margins, and below a chart's heading.
const paper = { width: 690, height: 780 };

async function drawCharts() {
  for (const chart of charts) {
    // Plotly would take a swipe for a zoom, and the page could not be scrolled. A tap still hovers.
    chart.addEventListener("touchstart", (event) => event.stopPropagation(), { capture: true });
    const { data, layout } = JSON.parse(chart.nextElementSibling.textContent);
    await Plotly.newPlot(chart, data, layout, config);
  }
  document.body.classList.add("drawn");
}

function fitCharts({ width, height }) {
  for (const chart of charts) {
    if (chart.layout) {
      const fitted = Math.min(height, parseFloat(chart.style.height));
      Plotly.relayout(chart, { width, height: fitted, autosize: !width });
    }
  }
}

addEventListener("beforeprint", () => fitCharts(paper));
addEventListener("afterprint", () => fitCharts({ width: null, height: Infinity }));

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
