// The ant's trail, replayed.

function drawTrail(section, { trail, path }) {
  const canvas = section.querySelector("canvas"), pen = canvas.getContext("2d");
  const slider = section.querySelector("input"), button = section.querySelector("button");
  const height = trail.length, width = trail[0].length;
  const cell = Math.max(1, Math.floor(800 / Math.max(height, width)));
  Object.assign(canvas, { width: width * cell, height: height * cell });
  const food = trail.flatMap((line, row) => [...line.matchAll(/#/g)].map(({ index }) => [row, index]));
  const eatenAt = new Map();
  path.forEach(([row, col], step) => {
    const moved = step && (row !== path[step - 1][0] || col !== path[step - 1][1]);
    if (moved && trail[row][col] === "#" && !eatenAt.has(row * width + col)) eatenAt.set(row * width + col, step);
  });

  const paint = () => {
    const now = slider.valueAsNumber;
    pen.setTransform(cell, 0, 0, cell, cell / 2, cell / 2);
    pen.fillStyle = shade("paper");
    pen.fillRect(-0.5, -0.5, width, height);
    pen.fillStyle = shade("card");
    for (let k = 1; cell > 6 && k < Math.max(width, height); k++) {
      pen.fillRect(k - 0.53, -0.5, 0.06, height);
      pen.fillRect(-0.5, k - 0.53, width, 0.06);
    }
    let eaten = 0;
    for (const [row, col] of food) {
      const gone = eatenAt.get(row * width + col) <= now;
      eaten += gone;
      pen.fillStyle = gone ? shade("eaten") : "#f5a623";
      pen.fillRect(col - 0.46, row - 0.46, 0.92, 0.92);
    }
    pen.beginPath();
    path.slice(0, now + 1).forEach(([row, col], step) => {
      const joined = step && Math.abs(row - path[step - 1][0]) + Math.abs(col - path[step - 1][1]) < 2;
      pen[joined ? "lineTo" : "moveTo"](col, row); // The grid wraps round.
    });
    Object.assign(pen, { strokeStyle: shade("deep"), lineWidth: 0.16, lineJoin: "round", fillStyle: ORANGE });
    pen.stroke();
    const [row, col, heading] = path[now];
    pen.translate(col, row);
    pen.rotate((heading * Math.PI) / 2);
    pen.fill(new Path2D("M.8 0L-.6 .65-.25 0-.6-.65z"));
    section.querySelector("output").textContent =
      `${number(eaten)} of ${number(food.length)} eaten, step ${number(now)}${now ? `: ${antAction(path[now - 1], path[now])}` : ""}`;
  };

  const pause = () => {
    clearInterval(section.timer);
    section.timer = null;
    button.textContent = "Replay";
  };
  const advance = () => {
    slider.valueAsNumber += Math.ceil(path.length / 600);
    paint();
    if (slider.value === slider.max) pause();
  };
  button.onclick = () => {
    if (section.timer) return pause();
    if (slider.value === slider.max) slider.value = 0;
    button.textContent = "Pause";
    section.timer = setInterval(advance, 50);
  };
  slider.oninput = paint;
  slider.max = path.length - 1;
  slider.value = slider.max;
  pause();
  paint();
}

// What took the ant from one pose to the next.
function antAction([row, col, heading], after) {
  if (heading !== after[2]) return (heading + 1) % 4 === after[2] ? "turn right" : "turn left";
  return row === after[0] && col === after[1] ? "do nothing" : "move forward";
}
