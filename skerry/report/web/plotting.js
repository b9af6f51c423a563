// Plotly, with the page's colours, size and keys.

const BLUE = "#2b7de0", ORANGE = "#f0682f"; // These show on light and on dark.
const COLOURS = [BLUE, ORANGE, "#0f8f83", "#8b6fdb", "#c98a00", "#cf4d8f", "#4c9a2a", "#a5714f"];

// A colour of style.css, where it depends on dark mode.
const shade = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

// Plotly reads tags and entities in its labels.
const plain = (text) =>
  String(text).replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

const resizing = new ResizeObserver((entries) => {
  for (const { target, contentRect: box } of entries) {
    const { width, height } = target.layout;
    if (box.width && Math.abs(box.width - width) + Math.abs(box.height - height) > 2) {
      Plotly.relayout(target, { width: box.width, height: box.height });
    }
  }
});

function axis(title, more = {}) {
  return {
    title: { text: plain(clipped(title, 40)), standoff: 8 },
    gridcolor: shade("line"), zeroline: false, automargin: true, ticklabelstandoff: 4, ...more,
  };
}

// A zoom lasts until `layout.uirevision` changes. `choose` gets the `customdata` of a chosen point.
function plot(node, traces, layout, choose) {
  const whole = {
    width: node.clientWidth, height: node.clientHeight,
    margin: { l: 8, r: 8, t: 8, b: 8 },
    font: { family: getComputedStyle(node).fontFamily, size: 12, color: shade("grey") },
    paper_bgcolor: shade("card"), plot_bgcolor: shade("card"),
    colorway: COLOURS, showlegend: false, hovermode: "closest", uirevision: "kept",
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    hoverlabel: { bgcolor: shade("ink"), bordercolor: shade("ink"), font: { color: shade("card") } },
    dragmode: matchMedia("(pointer: coarse)").matches ? false : "zoom", // A finger scrolls the page.
    ...layout,
  };
  // The range of a linear axis would be taken for powers of ten on a log axis, and show nothing.
  for (const one of [whole.xaxis, whole.yaxis]) one.uirevision = `${whole.uirevision} ${one.type}`;
  Plotly.react(node, traces, whole, { displayModeBar: false, typesetMath: false });
  resizing.observe(node);
  node.removeAllListeners("plotly_click");
  if (choose) node.on("plotly_click", (event) => choose(event.points[0].customdata));
  readByKeys(node, choose);
}

// Left and right go along a line, and up and down to another line or to another row of a matrix.
function readByKeys(node, choose) {
  const heading = node.closest("figure:has(h3), section").querySelector("h2, h3").textContent;
  Object.assign(node, { role: "application", ariaLabel: `${heading}. The arrow keys read its points.` });
  node.onblur = () => Plotly.Fx.unhover(node);
  onArrows(node, (across, down) => {
    const lines = node.data.filter((trace) => trace.hoverinfo !== "skip"), matrix = lines[0].z;
    const row = within((node.cursor?.row ?? 0) + down, 0, (matrix ?? lines).length - 1);
    const line = lines[matrix ? 0 : row], place = within((node.cursor?.place ?? -1) + across, 0, line.y.length - 1);
    const point = matrix ? { xval: place, yval: row } : [{ curveNumber: node.data.indexOf(line), pointNumber: place }];
    node.cursor = { row, place };
    choose?.(line.customdata[place]);
    Plotly.Fx.hover(node, point);
  });
}
