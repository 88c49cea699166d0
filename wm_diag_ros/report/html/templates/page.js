'use strict';

const AXIS = {
  automargin: true, gridcolor: '#e9edf1', zerolinecolor: '#c5ccd4', exponentformat: 'e',
  title: { standoff: 8 },
};
const LAYOUT = {
  font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: '#1c2430' },
  margin: { l: 56, r: 16, t: 24, b: 44 },
  plot_bgcolor: 'rgba(0,0,0,0)',
  showlegend: true,
  legend: { orientation: 'h', x: 0, y: 1.03, yanchor: 'bottom' },
  hovermode: 'closest',
  hoverlabel: { namelength: -1 },
  xaxis: AXIS,
  yaxis: AXIS,
};
// The buttons are listed, because Plotly's own set has one that uploads the plot.
const CONFIG = { responsive: true, displaylogo: false, modeBarButtons: [['zoom2d', 'pan2d', 'resetScale2d', 'toImage']] };
const SECONDS_AROUND = 4;

// A plot in a closed section has no width yet, and waits until that is opened.
function draw() {
  for (const source of document.querySelectorAll('.plot > script')) {
    if (source.closest('details:not([open])')) continue;
    const plot = source.parentElement;
    const { data, layout } = JSON.parse(source.textContent);
    source.remove();
    Plotly.newPlot(plot, data, { template: { layout: LAYOUT }, ...layout }, CONFIG);
  }
}

for (const heading of document.querySelectorAll('h2')) {
  heading.id = heading.textContent.toLowerCase().replaceAll(' ', '-');
  const link = Object.assign(document.createElement('a'), { href: `#${heading.id}` });
  link.textContent = heading.textContent;
  document.querySelector('nav').append(link);
}

for (const link of document.querySelectorAll('a[data-time]')) {
  link.addEventListener('click', () => {
    const time = Number(link.dataset.time);
    const range = [time - SECONDS_AROUND, time + SECONDS_AROUND];
    Plotly.relayout(document.querySelector(`${link.hash} .plot`), { 'xaxis.range': range });
  });
}

document.addEventListener('toggle', draw, true);
draw();
