// The charts: the value through the game, the likeliest moves, and the scores of an end.

import { byId, disc, html, label, line, show, signed, svg } from "./dom.js";

// `values[ply]` is the first player's standing, from -1 to 1, where it is known. The plies in `marked` get a dot.
export function drawGraph(graph, values, plies, ply, sides, goTo, marked = []) {
  const x = (at) => 4 + (312 * at) / Math.max(plies, 1), y = (value) => 50 - 46 * value;
  const points = values.flatMap((value, at) => (value === null || value === undefined ? [] : [[x(at), y(value)]]));
  graph.setAttribute("viewBox", "0 0 320 100");
  graph.onclick = (event) => goTo(Math.round((plies * (event.clientX - graph.getBoundingClientRect().left)) / graph.getBoundingClientRect().width));
  show(graph, svg("rect", { width: 320, height: 100, rx: 6, fill: "#161c26" }),
    line([[0, 50], [320, 50]], "#38465c", 1), line([[x(ply), 0], [x(ply), 100]], "#38465c", 1),
    label([160, 11], `${sides[0]} ahead`, 11), label([160, 89], `${sides[1]} ahead`, 11),
    line(points, "#5ab0ff", 2, { class: "values" }), marked.map((at) => disc([x(at), y(values[at])], 3, "#ff5a4d")),
    Number.isFinite(values[ply]) && disc([x(ply), y(values[ply])], 3.5, "#fff"));
}

export function drawDetails(analysis, mover) {
  const likeliest = analysis?.moves?.toSorted((one, other) => other.share - one.share || other.value - one.value).slice(0, 5);
  const row = (tag, cells) => html("tr", {}, cells.map((cell) => html(tag, {}, cell)));
  show(byId("best"), likeliest && [row("th", ["Move", "Policy", `Value for ${mover}`]), likeliest.map((move) =>
    row("td", [move.name, `${Math.round(100 * move.share)}%`, move.value === null ? "" : signed(move.value)]))]);
  byId("scores").setAttribute("viewBox", "0 0 320 125");
  show(byId("scores"), analysis?.scores && [scoreBars(analysis.scores), label([160, 117], `${mover}'s score in this end`, 11)]);
}

function scoreBars(chances) {
  const sum = (part) => part.reduce((total, chance) => total + chance);
  const bars = [sum(chances.slice(0, 5)), ...chances.slice(5, 12), sum(chances.slice(12))], most = Math.max(...bars);
  return bars.map((chance, index) => {
    const x = 20 + 35 * index, height = (70 * chance) / most, score = index - 4;
    return [
      svg("rect", { x: x - 14, y: 90 - height, width: 28, height, rx: 2, fill: score > 0 ? "#38c98a" : score < 0 ? "#ff5a4d" : "#a3b0c4" }),
      chance >= 0.005 && label([x, 82 - height], `${Math.round(100 * chance)}%`, 11),
      label([x, 100], { "-4": "≤-4", 4: "≥4" }[score] ?? signed(score), 12),
    ];
  });
}
