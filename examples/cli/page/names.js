// Shortens node names for the tiles. Clouds give long names that differ in only a few characters.

/** Names up to this length are shown whole. */
const wholeNameLength = 24;

/** Each part ends at a separator, or else after a dozen characters. @type {(name: string) => string[]} */
const partsOfName = (name) => name.match(/[^-._]{1,12}[-._]?|[-._]/gu) ?? [];

/**
 * A long name keeps each part at which it differs from another name with the same start, and the
 * other parts become "…". So names that differ still do.
 * @type {(names: string[]) => string[]}
 */
function shortNames(names) {
  /** The parts that follow each start of a name, with "" for its end. @type {Map<string, Set<string>>} */
  const sequels = new Map();
  for (const name of names) {
    let start = "";
    for (const part of [...partsOfName(name), ""]) {
      sequels.set(start, (sequels.get(start) ?? new Set()).add(part));
      start += part;
    }
  }
  return names.map((name) => {
    if (name.length <= wholeNameLength || names.length === 1) return name;
    let start = "";
    let short = "";
    for (const part of partsOfName(name)) {
      if (sequels.get(start)?.size !== 1) short += part;
      else if (!short.endsWith("…")) short += "…";
      start += part;
    }
    return short;
  });
}
