"""Reading a page as its user would."""

_CUT_OFF = """() => [...document.querySelectorAll("header *, section *")].filter((node) => {
  const box = node.getBoundingClientRect();
  const card = node.closest("header, section").getBoundingClientRect();
  const drawn = node.closest("svg") ? node.matches("text") && node.textContent : true;
  const scrolls = getComputedStyle(node).overflowX === "auto"
    && node.scrollWidth > node.clientWidth + 1;
  const outside = box.left < card.left || box.right > Math.min(card.right, innerWidth) + 1;
  const tiny = node.matches("text") && box.height < 9;
  return drawn && box.width && (scrolls || outside || tiny);
}).map((node) => node.outerHTML.slice(0, 200))"""

# The contrast ratio of WCAG 2, for all text but the counts in a matrix, whose colour Plotly picks.
_FAINT = """() => {
  const parts = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const light = (colour) => parts(colour).slice(0, 3).map((part) => part / 255)
    .map((part) => (part < 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4))
    .reduce((sum, part, k) => sum + part * [0.2126, 0.7152, 0.0722][k], 0.05);
  const behind = (node) => {
    const colour = getComputedStyle(node).backgroundColor;
    return (parts(colour)[3] ?? 1) === 1 ? colour : behind(node.parentElement);
  };
  return [...document.querySelectorAll("header *, main *:not(.heatmap-label *)")].filter((node) => {
    const hasText = [...node.childNodes].some((child) => child.nodeValue?.trim());
    if (!hasText || !node.getBoundingClientRect().width) return false;
    const ink = getComputedStyle(node)[node.closest("svg") ? "fill" : "color"];
    const ratio = light(ink) / light(behind(node));
    return Math.max(ratio, 1 / ratio) < 4.5;
  }).map((node) => node.outerHTML.slice(0, 200));
}"""


def shown(page):
    return set(page.locator("section:visible").evaluate_all("all => all.map(one => one.id)"))


def total(page, name):
    return page.locator("#totals div", has_text=name).locator("dd")


def points(page, section, key, trace=-1):
    return page.locator(f"#{section} .plot").first.evaluate(f"node => node.data.at({trace}).{key}")


def rows(page, section):
    """Of its table, each by heading."""
    cells = "all => all.map(row => [...row.cells].map(cell => cell.textContent))"
    found = page.locator(f"#{section} tr").evaluate_all(cells)
    return [dict(zip(found[0], row, strict=True)) for row in found[1:]]


def cut_off_on_a_phone(page):
    """What is then outside its card, has to be scrolled sideways, or is too small to read."""
    page.set_viewport_size({"width": 360, "height": 740})
    page.locator("details").evaluate_all("all => all.forEach(one => one.open = true)")
    narrow = "node => node.layout.width <= 360"
    while not all(plot.evaluate(narrow) for plot in page.locator(".plot:visible").all()):
        page.wait_for_timeout(20)
    page.evaluate("() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
    return page.evaluate(_CUT_OFF)


def too_faint(page):
    return page.evaluate(_FAINT)
