// How each board game looks. A cell is 100 wide, and `at` gives its centre.

import { disc, line, ring, svg } from "./dom.js";

const GUN_COLOURS = ["#ff9f43", "#4db8ff"];

function stone(side, at, motion) {
  const [face, rim] = side === "O" ? ["#f7f5ef", "#b9b6ad"] : ["#16181d", "#3a3f4a"];
  return disc(at, 41, face, { stroke: rim, "stroke-width": 3, class: `${side} ${motion}` });
}

function mark(side, [x, y], motion) {
  if (side === "O") return ring([x, y], 27, "#2f7fd1", 10, { class: motion });
  return svg("g", { class: motion }, [24, -24].map((slant) => line([[x - slant, y - 24], [x + slant, y + 24]], "#e0503f", 10)));
}

function gunOrMirror(piece, [x, y]) {
  if ("/\\".includes(piece)) {
    const ends = piece === "/" ? [[x - 27, y + 27], [x + 27, y - 27]] : [[x - 27, y - 27], [x + 27, y + 27]];
    return [line(ends, "#66758c", 11), line(ends, "#e8f1fb", 5)];
  }
  const colour = GUN_COLOURS[Number(piece === piece.toLowerCase())];
  const [right, down] = { n: [0, -1], e: [1, 0], s: [0, 1], w: [-1, 0] }[piece.toLowerCase()];
  const barrel = line([[x, y], [x + 41 * right, y + 41 * down]], colour, 15, { "stroke-linecap": "butt" });
  return [barrel, disc([x, y], 23, colour), ring([x, y], 12, "#0e131b", 4)];
}

export function beam(scene, fresh) {
  const onBoard = (place) => Math.min(Math.max(100 * place + 50, 0), 400);
  const points = scene.beam.map(([row, column]) => [onBoard(column), onBoard(row)]);
  const colour = GUN_COLOURS[1 - scene.mover];
  const motion = fresh ? { class: "beam", pathLength: 1 } : {};
  const layers = [[`${colour}30`, 15], [colour, 5], ["#fff", 1.5]].map(([shade, width]) => line(points, shade, width, motion));
  return [layers, scene.winner !== null && [46, 39, 32].map((radius) => disc(points.at(-1), radius, "#ff3b3060"))];
}

const WOOD = { ground: "#dcb46e", grid: "#6b5128", onLines: true, piece: stone };
const LOOKS = {
  tictactoe: { ground: "#f4f1ea", grid: "#c4bdac", piece: mark, last: "#1d2430" },
  reversi: { ground: "#2c8a5a", grid: "#1d6540", piece: stone, dot: "#00000055" },
  duel: { ground: "#0e131b", grid: "#283244", piece: gunOrMirror, dot: "#38c98a" },
};

export const lookOf = (game) => LOOKS[game] ?? WOOD;
