// The forms and lists round the board.

import { byId, html, show } from "./dom.js";

export const PERSON = "person";

function offer(select, names, chosen) {
  if (select.dataset.names !== `${names}`) show(select, names.map((name) => html("option", { value: name }, name)));
  [select.dataset.names, select.value] = [`${names}`, chosen];
}

export function drawTabs(games, start) {
  show(byId("games"), Object.keys(games).map((name) => html("button", { "data-game": name, onclick: () => start(name) }, games[name].title ?? name[0].toUpperCase() + name.slice(1))));
}

export function drawSetup(scene, game, session) {
  for (const tab of byId("games").children) tab.setAttribute("aria-current", tab.dataset.game === scene.game);
  byId("rules").textContent = game.about;
  scene.sides.forEach((side, seat) => {
    byId(`side${seat}`).textContent = side;
    offer(byId(`player${seat}`), [PERSON, ...scene.opponents], session.players[seat]);
  });
  offer(byId("analyst"), scene.analysts, session.analyst);
  byId("analysing").checked = session.analysing;
  byId("analysis").hidden = !session.analysing;

  if (byId("options").dataset.spec === scene.record.game) return; // keep what is being typed
  byId("options").dataset.spec = scene.record.game;
  show(byId("options"), Object.entries(game.options).map(([name, { choices, low, high, step }]) => {
    const input = choices
      ? html("select", { name }, choices.map((choice) => html("option", {}, choice)))
      : html("input", { name, type: "number", min: low, max: high, step, required: "" });
    input.value = scene.options[name];
    return html("label", {}, html("span", {}, name.replaceAll("_", " ")), input);
  }));
}

export const chosenOptions = () => [...new FormData(byId("setup"))].map((pair) => pair.join("=")).join(",");

export function drawMoves({ record, ply }, goTo, name = (move) => move) {
  const list = byId("moves");
  show(list, record.moves.map((move, index) =>
    html("li", {}, html("button", { "aria-current": index + 1 === ply, tabindex: -1, onclick: () => goTo(index + 1) }, name(move, index)))));
  list.scrollTop = (list.children[ply - 1]?.offsetTop ?? 0) - 40;
  byId("names").textContent = record.players?.some(Boolean) ? record.players.join(" against ") : "";
  for (const id of ["first", "back", "undo"]) byId(id).disabled = ply === 0;
  for (const id of ["forward", "last"]) byId(id).disabled = ply === record.moves.length;
}

export function drawLibrary(records, chosen) {
  const title = (record, index) => `${index + 1}. ${record.players.some(Boolean) ? record.players.join(" – ") : `${record.moves.length} moves`}`;
  show(byId("library"), records.map((record, index) => html("option", { value: index }, title(record, index))));
  Object.assign(byId("library"), { value: chosen, hidden: records.length < 2 });
}

export function showError(error) {
  Object.assign(byId("error"), { textContent: error?.message ?? "", hidden: !error });
}

export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/jsonl" }));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
