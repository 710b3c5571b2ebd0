// The form for the next game. Nothing in it touches the game on the table until it is submitted.

import { byId, html, show } from "./dom.js";
import { offerPlayers } from "./panels.js";

// It starts from the game on show, and otherwise keeps what has been chosen in it.
export function drawSetup(scene, game, session) {
  const form = byId("setup"), isOtherGame = form.dataset.spec !== scene.record.game;
  if (isOtherGame || form.dataset.players !== `${session.players}`) offerPlayers("next", scene, session.players);
  Object.assign(form.dataset, { spec: scene.record.game, players: session.players });
  if (isOtherGame) show(byId("options"), Object.entries(game.options).map(([name, limits]) => field(name, limits, scene.options[name])));
}

function field(name, { choices, low, high, step }, value) {
  const input = choices
    ? html("select", { name }, choices.map((choice) => html("option", {}, choice)))
    : html("input", { name, type: "number", min: low, max: high, step, required: "" });
  input.value = value;
  return html("label", {}, html("span", {}, name.replaceAll("_", " ")), input);
}

export const chosenOptions = () => [...new FormData(byId("setup"))].map((pair) => pair.join("=")).join(",");
export const chosenPlayers = () => [byId("next0").value, byId("next1").value];
