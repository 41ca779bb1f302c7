// Draws the command's trees of sentences as nested lists. The page words no plan by itself.

/** A run of like lines, such as a gang's nodes, starts out with this many. */
const firstOfSeries = 4;
const seriesBatch = 50;

/**
 * Returns a list for each run of like lines, so that a long run hides none of the lines after it.
 * @param {Outline[]} lines
 * @param {(line: Outline) => void} [show] follows the link of a line that is about nodes
 * @returns {HTMLElement[]}
 */
function outlineLists(lines, show) {
  /** @type {Outline[][]} */
  const runs = [];
  for (const line of lines) {
    const last = runs.at(-1);
    if (last && last[0].series === line.series) last.push(line);
    else runs.push([line]);
  }
  /** @type {(line: Outline) => HTMLElement} */
  const item = (line) => make("li", "", outlineText(line, show), ...outlineLists(line.children ?? [], show));
  return runs.map((like) => {
    const list = make("ul", "outline");
    fillInBatches(list, like, seriesBatch, item, like[0].series ? firstOfSeries : seriesBatch);
    return list;
  });
}

/** @type {(line: Outline, show?: (line: Outline) => void) => HTMLElement} */
function outlineText(line, show) {
  if (!show || !line.nodes?.length) return make("span", "line", line.text);
  const link = make("button", "line link", line.text);
  link.addEventListener("click", () => show(line));
  return link;
}

/** A tree that stands alone, as a pool's does. @type {(outline: Outline, show?: (line: Outline) => void) => HTMLElement} */
const outlineNote = ({ text, children = [] }, show) =>
  make("section", "note", make("strong", "line", text), ...outlineLists(children, show));
