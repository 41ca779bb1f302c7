// Everything that the page knows of one node.

/** @type {(state: NodeState) => HTMLElement} */
function roomTable(state) {
  const body = make("tbody", "");
  const { total, used } = state.node;
  for (const resource of new Set([...total, ...used].map(([each]) => each))) {
    const room = roomOf(state, resource);
    const cells = [room.before, room.after].map((amount) => quantity(resource, amount));
    if (isUnlimited(state.node, resource)) cells.push("no limit");
    else cells.push(room.total > 0 ? quantity(resource, room.total) : "–");
    const name = make("th", "", shortName(resource));
    name.title = run.resources[resource];
    body.append(make("tr", "", name, ...cells.map((cell) => make("td", "", cell))));
  }
  const headings = ["in use", "before", "after", "of"].map((text) => make("th", "", text));
  return make("table", "", make("thead", "", make("tr", "", ...headings)), body);
}

/** @type {(state: NodeState) => void} */
function showDetails(state) {
  const { node, changes, misses, holds } = state;
  const arrivals = changes.flatMap(({ gang, change }) =>
    change.groups.map(({ path, pods }) => `${count(pods, "pod")} of ${gang.name} ${path}`.trimEnd()),
  );
  const victims = changes.flatMap(({ change }) => change.victims);
  byId("details", HTMLElement).replaceChildren(
    make("h2", "", node.name),
    make("p", "", node.cordoned ? "Cordoned or not ready" : ""),
    make("p", "quiet", node.pool ? `in pool ${node.pool}` : ""),
    roomTable(state),
    ...headedList("New pods", arrivals),
    ...headedList("Victims", victims),
    ...headedList("Pods that move away", changes.flatMap(({ change }) => change.departures ?? [])),
    ...headedList("Pods that move here", changes.flatMap(({ change }) => change.arrivals ?? [])),
    ...headedList("Near misses", misses.map(({ gang, miss }) => `${gang.name}: ${miss.text}`)),
    ...headedList("Held", holds.map((hold) => `for ${hold.gang} until ${hold.until}`)),
    ...headedList("Taints", (node.taints ?? []).map((taint) => run.taints[taint])),
    ...headedList("Labels that placement reads", node.labels.map((label) => run.labels[label].join("="))),
  );
}
