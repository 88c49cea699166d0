'use strict';

const TOUCH = matchMedia('(any-pointer: coarse)').matches;
document.documentElement.classList.toggle('touch', TOUCH);

const AXIS = {
  automargin: true, gridcolor: '#e9edf1', zerolinecolor: '#858e9a80', exponentformat: 'e',
  title: { standoff: 8, font: { size: 12 } },
};
const LAYOUT = {
  font: { family: getComputedStyle(document.body).fontFamily, size: 12, color: '#1c2430' },
  margin: { l: 56, r: 16, t: 24, b: 44 },
  plot_bgcolor: 'rgba(0,0,0,0)',
  showlegend: true,
  legend: { orientation: 'h', x: 0, y: 1.03, yanchor: 'bottom' },
  // A finger that drags must scroll the page. A plot's buttons still turn zooming on.
  dragmode: TOUCH ? false : 'zoom',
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

// Each cell carries its heading, for a screen that is too narrow for columns.
for (const table of document.querySelectorAll('.wide table:not(.matrix)')) {
  const [headings, ...rows] = table.rows;
  table.classList.add('stacked');
  for (const cell of rows.flatMap((row) => [...row.cells])) {
    if (cell.matches('.title, [colspan]') || cell.querySelector('.level')) continue;
    cell.dataset.label = headings.cells[cell.cellIndex].textContent;
  }
}

for (const link of document.querySelectorAll('a[href^="#flight-"]')) {
  link.addEventListener('click', () => { document.querySelector(link.hash).open = true; });
}

for (const link of document.querySelectorAll('a[data-time]')) {
  link.addEventListener('click', () => {
    const time = Number(link.dataset.time);
    const range = [time - SECONDS_AROUND, time + SECONDS_AROUND];
    Plotly.relayout(document.querySelector(`${link.hash} .plot`), { 'xaxis.range': range });
  });
}

// Paper has no folds to open, and cuts off a plot that is as wide as the screen.
let unfolded = [];
function fitTo(paper) {
  if (document.documentElement.classList.contains('printing') === paper) return;
  document.documentElement.classList.toggle('printing', paper);
  if (paper) unfolded = document.querySelectorAll('details:not([open], .screen-only)');
  for (const section of unfolded) section.open = paper;
  for (const plot of document.querySelectorAll('.js-plotly-plot')) {
    Plotly.relayout(plot, { width: paper ? plot.clientWidth : null });
  }
  draw();
}

addEventListener('beforeprint', () => fitTo(true));
addEventListener('afterprint', () => fitTo(false));
document.addEventListener('toggle', draw, true);
draw();
