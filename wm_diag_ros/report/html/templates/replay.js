'use strict';

function shape(parent, name, attributes) {
  const made = document.createElementNS('http://www.w3.org/2000/svg', name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  parent.append(made);
}

// `up` is the axis that points up on the screen: 1 from above, and 2 from the side.
function drawEpisode(svg, episode, step, plan, up) {
  const all = [...episode.path, ...(episode.target ?? [episode.goal])];
  const range = (axis, room) => [Math.min(...all.map((p) => p[axis])) - room, Math.max(...all.map((p) => p[axis])) + room];
  const [left, right] = range(0, 3);
  const [low, high] = up === 1 ? range(1, 3) : [-0.1, range(2, 1)[1]];
  svg.replaceChildren();
  svg.setAttribute('viewBox', `${left} ${-high} ${right - left} ${high - low}`);
  const line = (points, style) => shape(svg, 'polyline', { points: points.map((p) => `${p[0]},${-p[up]}`).join(' '), class: style });
  const dot = (p, r, style) => shape(svg, 'circle', { cx: p[0], cy: -p[up], r, class: style });
  if (up === 2) line([[left, 0, 0], [right, 0, 0]], 'ground');
  for (const [x, y, , depth, width] of up === 1 ? episode.boxes : []) {
    shape(svg, 'rect', { x: x - depth / 2, y: -y - width / 2, width: depth, height: width, class: 'box' });
  }
  if (episode.goal) dot(episode.goal, 0.5, 'goal');
  if (episode.target) {
    line(episode.target.slice(0, step + 1), 'goal');
    line(plan.target, 'goal imagined');
    dot(episode.target[step], 0.15, 'goal');
  }
  line(episode.path, 'flown later');
  line(episode.path.slice(0, step + 1), 'flown');
  line(plan.path, 'plan imagined');
  if (episode.parted) dot(episode.parted, 0.35, 'parted');
  dot(episode.path[step], 0.12, 'flown');
}

for (const card of document.querySelectorAll('.replay')) {
  const episodes = JSON.parse(card.querySelector('script').textContent);
  const [choice, play, slider, output] = ['select', 'button', 'input', 'output'].map((name) => card.querySelector(name));
  let timer = null;
  const show = () => {
    const episode = episodes[choice.selectedIndex];
    const step = Number(slider.value);
    const plan = episode.plans.findLast((one) => one.time <= episode.time[step]);
    const speed = Math.hypot(...plan.command).toFixed(1);
    output.textContent = `${episode.time[step].toFixed(1)} s: told to fly at ${speed} m/s, with a risk of ${Math.round(100 * plan.risk)}%`;
    card.querySelectorAll('svg').forEach((svg, index) => drawEpisode(svg, episode, step, plan, index + 1));
  };
  const stop = () => { clearInterval(timer); timer = null; play.textContent = 'Play'; };
  const choose = () => {
    const episode = episodes[choice.selectedIndex];
    stop();
    card.querySelector('.why').textContent = episode.text;
    slider.value = slider.max = episode.time.length - 1;
    show();
  };
  choice.append(...episodes.map((episode) => new Option(episode.title)));
  choice.addEventListener('change', choose);
  slider.addEventListener('input', show);
  play.addEventListener('click', () => {
    if (timer) return stop();
    if (slider.value === slider.max) slider.value = 0;
    play.textContent = 'Pause';
    timer = setInterval(() => { slider.stepUp(); show(); if (slider.value === slider.max) stop(); }, 50);
  });
  choose();
}
