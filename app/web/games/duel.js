import { disc, line, ring } from "../dom.js";

const GUN_COLOURS = ["#ff9f43", "#4db8ff"];
const IN_PLACE = { n: "Point up", e: "Point right", s: "Point down", w: "Point left", f: "Flip" };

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

function beam(scene, fresh) {
  if (!scene.beam.length) return null;
  const onBoard = (place) => Math.min(Math.max(100 * place + 50, 0), 400);
  const points = scene.beam.map(([row, column]) => [onBoard(column), onBoard(row)]);
  const colour = GUN_COLOURS[1 - scene.mover];
  const motion = fresh ? { class: "beam", pathLength: 1 } : {};
  const layers = [[`${colour}30`, 15], [colour, 5], ["#fff", 1.5]].map(([shade, width]) => line(points, shade, width, motion));
  return [layers, scene.winner !== null && [46, 39, 32].map((radius) => disc(points.at(-1), radius, "#ff3b3060"))];
}

export const look = { ground: "#0e131b", grid: "#283244", piece: gunOrMirror, dot: "#38c98a", under: beam, smallBadges: true, button: (move) => IN_PLACE[move.at(-1)] };
export const help = "Pick your gun or any mirror. Slide it to a green dot, or turn it with a button. Your laser then fires: hit the other gun to win.";
