// The forms and lists round the board.

import { byId, html, show } from "./dom.js";
import { PERSON, hasOnlyAgents, isAtEnd, undone } from "./session.js";

export const titleOf = (name, game) => game.title ?? name[0].toUpperCase() + name.slice(1);

function offer(select, names, chosen) {
  if (select.dataset.names !== `${names}`) show(select, names.map((name) => html("option", { value: name }, name)));
  [select.dataset.names, select.value] = [`${names}`, chosen];
}

export function drawTabs(games, start) {
  show(byId("games"), Object.keys(games).map((name) => html("button", { "data-game": name, onclick: () => start(name) }, titleOf(name, games[name]))));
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
  byId("library").value = session.chosen ?? "";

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

export function drawMoves({ record, ply }, goTo, name) {
  const list = byId("moves");
  show(list, record.moves.map((move, index) =>
    html("li", {}, html("button", { "aria-current": index + 1 === ply, tabindex: -1, onclick: () => goTo(index + 1) }, name(move, index)))));
  list.scrollTop = (list.children[ply - 1]?.offsetTop ?? 0) - 40;
  byId("names").textContent = record.players?.some(Boolean) ? record.players.join(" against ") : "";
}

export function drawControls(session, scene, wasKept) {
  const { record, ply, paused } = session, isLookingBack = !isAtEnd(session);
  const canPause = hasOnlyAgents(session) && !isLookingBack && !scene.over;
  const enabled = {
    first: ply, back: ply, forward: isLookingBack, last: isLookingBack, undo: undone(session, scene.movers),
    hint: false, pause: canPause, new: true, save: true,
  };
  for (const [id, isEnabled] of Object.entries(enabled)) byId(id).disabled = !isEnabled;
  byId("pause").textContent = canPause && paused ? "Go on" : "Pause";
  byId("resume").hidden = !isLookingBack;
  byId("note").textContent = [
    isLookingBack && `You are looking back at move ${ply} of ${record.moves.length}. Step forward, or play on from here.`,
    canPause && paused && "The game is paused.",
    scene.note,
    wasKept && "The game as it was is under Earlier games.",
  ].filter(Boolean).join(" ");
}

function resultOf({ winner, ending, result }) {
  const score = (player) => ["1–0", "0–1"][player] ?? "½–½";
  if (result) return result.reason ? `${score(result.winner)} (${result.reason})` : score(result.winner);
  return (ending ?? "none") === "none" ? "unfinished" : score(winner);
}

function summary(record) {
  const { players, date, moves } = record;
  return [players?.some(Boolean) && players.join(" – "), date, resultOf(record), `${moves.length} moves`].filter(Boolean).join(", ");
}

export function drawLibrary(records, chosen) {
  show(byId("library"), records.map((record, index) => html("option", { value: index }, `${index + 1} of ${records.length}: ${summary(record)}`)));
  Object.assign(byId("library"), { value: chosen ?? "", hidden: !records.length });
}

export function drawEarlier(sessions, restore) {
  byId("kept").hidden = !sessions.length;
  show(byId("earlier"), sessions.map((session) =>
    html("li", {}, html("button", { onclick: () => restore(session) }, `${session.record.game.split(":")[0]}: ${summary(session.record)}`))));
}

export function download(name, text) {
  const href = URL.createObjectURL(new Blob([text], { type: "application/jsonl" }));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
