// The buttons are listed, because Plotly's own set can include one that uploads the chart.
const config = {
  responsive: true,
  displaylogo: false,
  showTips: false,
  modeBarButtons: [["zoom2d", "pan2d", "resetScale2d", "toImage"]],
};

async function drawCharts() {
  for (const chart of document.querySelectorAll(".chart")) {
    const { data, layout } = JSON.parse(chart.nextElementSibling.textContent);
    await Plotly.newPlot(chart, data, layout, config);
  }
  document.body.classList.add("drawn");
}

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
