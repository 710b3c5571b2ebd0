// The sheet, the last shot in motion, and aiming the next. The drawing is in centimetres.

import { ARROWS, byId, disc, html, label, line, ring, show, svg } from "../dom.js";

const COLOURS = ["#e0413a", "#f2b705"], ICE = "#f6fafd", STONE = 14.5, FRAMES_A_SECOND = 60, SHEET_IN_SIGHT = "-345 -255 690 940";
const place = ([x, y]) => [100 * x, -100 * y];
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const PLACEMENTS = {
  house: "Stone in the house", guard: "Guard, and throw first", "power play left": "Power play left", "power play right": "Power play right",
};
let target = [0, 0];

const stone = (at, colour, size = STONE) => [[1, "#4b525c"], [0.88, "#a4abb4"], [0.62, colour]].map(([share, shade]) => disc(at, share * size, shade));

const stones = (points, first, more) =>
  svg("g", more, points.map((point, number) => point && stone(place(point), COLOURS[(number + first) % 2])));

const paths = (film, more) => film.frames[0].map((_, number) =>
  line(film.frames.map((frame) => frame[number]).filter(Boolean).map(place), COLOURS[(number + film.first) % 2], 2.5, more));

const ice = () => [
  svg("rect", { x: -237.5, y: -250, width: 475, height: 930, rx: 10, fill: ICE }),
  [[183, "#82aee1"], [122, ICE], [61, "#e49190"], [15, ICE]].map(([radius, colour]) => disc([0, 0], radius, colour)),
  line([[0, -250], [0, 680]], "#9aa7b5", 1),
  [[-183, "#9aa7b5", 1], [0, "#9aa7b5", 1], [640, "#c9504b", 6]].map(([y, colour, width]) =>
    line([[-237.5, y], [237.5, y]], colour, width, { "stroke-linecap": "butt" })),
];

function scoreboard(scene) {
  return scene.sides.map((name, side) => {
    const x = side ? 290 : -290, hasHammer = side !== scene.first, left = scene.over ? 0 : Math.floor((16 - scene.shot + hasHammer) / 2);
    return [
      label([x, -228], name, 28),
      svg("text", { x, y: -175, "font-size": 60, class: "points" }, `${scene.score[side]}`),
      hasHammer && !scene.over && label([x, -125], "hammer", 21),
      Array.from({ length: left }, (_, number) => stone([x, -80 + 38 * number], COLOURS[side], 16)),
    ];
  });
}

// Green marks the best spots. The strip at the top is for hits, by where they cross the tee line.
function heat({ across, along, draws, hits }) {
  const all = [...draws.flat(), ...hits].sort((one, other) => one - other), low = all[all.length >> 1], high = all.at(-1);
  const width = 100 * (across[1] - across[0]), height = 100 * (along[1] - along[0]);
  const patch = (value, x, y) => value > low && svg("rect", {
    x: 100 * x - width / 2, y: -100 * y - height / 2, width, height, fill: "#00a152", opacity: 0.85 * ((value - low) / (high - low)) ** 2,
  });
  return svg("g", { class: "heat", "shape-rendering": "crispEdges" },
    draws.map((row, index) => row.map((value, column) => patch(value, across[column], along[index]))),
    hits.map((value, column) => patch(value, across[column], 2.28)), label([-205, -228], "hits", 20));
}

export class View {
  // In doubles, the move that places the stones is number 0 of its end.
  static moveName(move, index, { moves_an_end: moves }) {
    return `${Math.floor(index / moves) + 1}.${(index % moves) + (moves % 2 ? 0 : 1)}`;
  }

  static drawEmpty() {
    byId("board").setAttribute("viewBox", SHEET_IN_SIGHT);
    show(byId("board"), ice());
  }

  // `aim` asks the server for the shot at a point.
  constructor(scene, before, play, aim) {
    Object.assign(this, { scene, before, play, aim, shot: null, ready: false });
    [this.heat, this.advice, this.stones, this.preview] = [svg("g"), svg("g"), svg("g"), svg("g", { class: "preview" })];
  }

  async draw() {
    const { scene, play } = this, board = byId("board"), form = byId("shot");
    board.setAttribute("viewBox", SHEET_IN_SIGHT);
    board.onclick = (event) => {
      const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform(board.getScreenCTM().inverse());
      this.aimAt([x / 100, -y / 100]);
    };
    board.onkeydown = (event) => this.press(event);
    form.onchange = () => this.aimAt(target);
    form.onsubmit = (event) => { event.preventDefault(); this.throw(); };
    const isPlacing = scene.placements.length > 0;
    [form.hidden, byId("throw").disabled] = [isPlacing, true];
    show(byId("actions"), scene.placements.map(({ name, move }) =>
      html("button", { disabled: play ? undefined : "", onclick: () => play(move) }, PLACEMENTS[name]))).hidden = !isPlacing;
    show(board, ice(), scoreboard(scene.is_new_end && this.before ? this.before : scene), this.heat, this.advice, this.stones, this.preview);
    if (this.before && scene.film && !matchMedia("(prefers-reduced-motion: reduce)").matches) await this.animate(scene.film);
    if (!this.stones.isConnected) return;

    // An end's last picture stays, faintly, until the next one begins.
    const ended = scene.film && scene.is_new_end;
    show(this.stones, scene.film && !ended && paths(scene.film, { opacity: 0.3 }),
      ended && stones(scene.film.frames.at(-1), scene.film.first, { opacity: scene.over ? 1 : 0.2 }), stones(scene.stones, scene.first));
    show(board, ice(), scoreboard(scene), this.heat, this.advice, this.stones, this.preview);
    this.ready = !isPlacing;
    if (play) await this.aimAt(target);
  }

  async animate({ frames, first }) {
    const start = performance.now(), pause = this.scene.is_new_end ? FRAMES_A_SECOND : 0;
    for (let frame = 0; frame < frames.length + pause && this.stones.isConnected;) {
      show(this.stones, stones(frames[Math.min(frame, frames.length - 1)], first, { class: "sliding" }));
      await new Promise((next) => setTimeout(next, 1000 / FRAMES_A_SECOND));
      frame = Math.floor(((performance.now() - start) * FRAMES_A_SECOND) / 1000);
    }
  }

  async aimAt([x, y]) {
    if (!this.play || !this.ready) return;
    const asked = (target = [clamp(x, -2.2, 2.2), clamp(y, -6.2, 1.9)]), { weight, spin } = byId("shot").elements;
    this.shot = this.aim({ x: asked[0], y: asked[1], weight: weight.value, spin: Number(spin.value) });
    const shot = await this.shot;
    if (shot && asked === target) this.showShot(shot, ring(place(asked), 22, "#1f2a3a", 2.5));
  }

  showShot({ film }, marker) {
    if (!this.preview.isConnected) return;
    show(this.preview, paths(film, { "stroke-dasharray": "7 7" }), stones(film.frames.at(-1), film.first, { opacity: 0.35 }), marker);
    byId("throw").disabled = false;
  }

  async throw() {
    const shot = await this.shot;
    if (shot && this.preview.isConnected) this.play(shot.move);
  }

  showAnalysis(analysis) {
    show(this.heat, analysis?.heat && heat(analysis.heat));
    show(this.advice, analysis?.film && paths(analysis.film, { stroke: "#1284ff" }));
  }

  showHint(hint) {
    if (!hint.film) return;
    this.shot = hint;
    this.showShot(hint);
  }

  press(event) {
    if (event.key in ARROWS) {
      const [right, down] = ARROWS[event.key], step = event.shiftKey ? 0.25 : 0.05;
      this.aimAt([target[0] + step * right, target[1] - 2 * step * down]);
    } else if (event.key === "Enter" || event.key === " ") this.throw();
    else return;
    event.preventDefault();
  }
}
