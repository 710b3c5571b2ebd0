// The sheet, the last shot in motion, and aiming the next. The drawing is in centimetres.

import { ARROWS, byId, disc, html, label, line, ring, say, show, svg } from "../dom.js";

const COLOURS = ["#e0413a", "#f2b705"], ICE = "#f6fafd", STONE = 14.5, FRAMES_A_SECOND = 60, SHEET_IN_SIGHT = "-345 -255 690 940";
const place = ([x, y]) => [100 * x, -100 * y];
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const withinReach = ([x, y]) => [clamp(x, -2.2, 2.2), clamp(y, -6.2, 1.9)];
const PLACEMENTS = {
  house: "Stone in the house", guard: "Guard, and throw first", "power play left": "Power play left", "power play right": "Power play right",
};
let target = [0, 0];

const stone = (at, colour, size = STONE) => [[1, "#4b525c"], [0.88, "#a4abb4"], [0.62, colour]].map(([share, shade]) => disc(at, share * size, shade));

const stones = (points, first, more) =>
  svg("g", more, points.map((point, number) => point && stone(place(point), COLOURS[(number + first) % 2])));

// The last frame is the result, in which a foul's stones are back where they were.
const paths = (film, more) => film.frames[0].map((_, number) =>
  line(film.frames.slice(0, -1).map((frame) => frame[number]).filter(Boolean).map(place), COLOURS[(number + film.first) % 2], 2.5, more));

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

function lineScore({ ends, sides, score }) {
  const cells = (tag, texts) => texts.map((text) => html(tag, {}, `${text}`));
  return html("div", { class: "line-score", tabindex: 0, role: "group", "aria-label": "The score by end" }, html("table", {},
    html("tr", {}, cells("th", ["End", ...ends.map((_, end) => end + 1), "Total"])),
    sides.map((name, side) => html("tr", {}, html("th", {}, name), cells("td", [...ends.map((points) => points?.[side] ?? ""), score[side]])))));
}

const greenness = (share) => 0.85 * share ** 2;

// It stands beside the sheet, with the best chance at its top.
function heatKey(low, high) {
  const percent = (chance) => `${(100 * chance).toFixed(high - low < 0.05 ? 1 : 0)}%`, steps = [1, 0.8, 0.6, 0.4, 0.2, 0];
  const band = (step, fill, opacity) => svg("rect", { x: -308, y: 400 + 34 * step, width: 36, height: 34, fill, opacity });
  return svg("g", { class: "key" }, label([-290, 310], "chance", 26), label([-290, 338], "to win", 26), label([-290, 378], percent(high), 28),
    steps.map((share, step) => [band(step, ICE, 1), band(step, "#00a152", greenness(share))]),
    label([-290, 628], percent(low), 28), label([-290, 658], "or less", 26));
}

// Green marks the best spots. The strip at the top is for hits, by where they cross the tee line.
function heat({ across, along, draws, hits }) {
  const all = [...draws.flat(), ...hits].sort((one, other) => one - other), low = all[all.length >> 1], high = all.at(-1);
  const width = 100 * (across[1] - across[0]), height = 100 * (along[1] - along[0]);
  const patch = (value, x, y) => value > low && svg("rect", {
    x: 100 * x - width / 2, y: -100 * y - height / 2, width, height, fill: "#00a152", opacity: greenness((value - low) / (high - low)),
  });
  return svg("g", { class: "heat", "shape-rendering": "crispEdges" },
    draws.map((row, index) => row.map((value, column) => patch(value, across[column], along[index]))),
    hits.map((value, column) => patch(value, across[column], 2.28)), label([-205, -228], "hits", 20), heatKey(low, high));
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
    Object.assign(this, { scene, before, play, aim, shot: null, foul: null, ready: false });
    [this.heat, this.advice, this.review, this.stones, this.preview] = [svg("g"), svg("g"), svg("g"), svg("g"), svg("g", { class: "preview" })];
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
    this.drawSheet(scene.is_new_end && this.before ? this.before : scene);
    if (this.before && scene.film && !matchMedia("(prefers-reduced-motion: reduce)").matches) await this.animate(scene.film);
    if (!this.stones.isConnected) return;

    // An end's last picture stays, faintly, until the next one begins.
    const ended = scene.film && scene.is_new_end;
    show(this.stones, scene.film && !ended && paths(scene.film, { opacity: 0.3 }),
      ended && stones(scene.film.frames.at(-1), scene.film.first, { opacity: scene.over ? 1 : 0.2 }), stones(scene.stones, scene.first));
    this.drawSheet(scene);
    this.ready = !isPlacing;
    this.aimAt(target);
  }

  // The score is that of `scored`, since an end's points are not shown while its last stone is still sliding.
  drawSheet(scored) {
    show(byId("board"), ice(), scoreboard(scored), this.heat, this.advice, this.review, this.stones, this.preview);
    show(byId("below"), lineScore(scored));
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
    const asked = (target = withinReach([x, y])), { weight, spin } = byId("shot").elements;
    this.shot = this.aim({ x: asked[0], y: asked[1], weight: weight.value, spin: Number(spin.value) });
    const shot = await this.shot;
    if (shot && asked === target) this.showShot(shot);
  }

  showShot({ film, foul }) {
    if (!this.preview.isConnected || !this.ready) return;
    // A foul leaves every stone where it is.
    const result = foul
      ? svg("text", { y: 560, "font-size": 34, class: "foul" }, "A foul: the stones go back")
      : stones(film.frames.at(-1), film.first, { opacity: 0.35 });
    show(this.preview, paths(film, { "stroke-dasharray": "7 7" }), result, ring(place(target), 22, "#1f2a3a", 2.5));
    if (foul || byId("note").textContent === this.foul) say(foul ?? "");
    this.foul = foul;
    byId("throw").disabled = false;
  }

  async throw() {
    const shot = await this.shot;
    if (shot && this.preview.isConnected && this.ready) this.play(shot.move);
  }

  showAnalysis(analysis) {
    show(this.heat, analysis?.heat && heat(analysis.heat));
    show(this.advice, analysis?.film && paths(analysis.film, { stroke: "#1284ff" }));
  }

  // The controls are set as near to the hint as they can be. Until one is changed, Throw plays the hint itself.
  showHint(hint) {
    if (!hint.controls) return;
    const { point, weight, spin } = hint.controls, form = byId("shot").elements;
    target = withinReach(point ?? [2.2 * Math.sign(hint.move[0]), 0]);
    [form.weight.value, form.spin.value] = [weight, `${spin}`];
    this.shot = hint;
    this.showShot(hint);
  }

  showReview({ played, best }) {
    const path = (shot, kind, stroke) => shot?.film && svg("g", { class: kind }, paths(shot.film, { stroke, "stroke-width": 4 }));
    show(this.review, path(played, "played", "#c2271d"), path(best, "better", "#0a8f4d"));
    show(this.preview);
  }

  // Only the server knows where a stone will go, so it waits at the hog line.
  showPending() {
    const { shot, first, placements } = this.scene;
    this.ready = false;
    byId("throw").disabled = true;
    if (!placements.length) this.preview.append(svg("g", { class: "pending" }, stone([0, 660], COLOURS[(shot + first) % 2])));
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
