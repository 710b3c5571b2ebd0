import { disc } from "../dom.js";

export const title = "Connect Four";
export const look = {
  ground: "#1f4fb4",
  grid: "#173c8a",
  dot: "#ffffff66",
  piece: (side, centre, motion) => disc(centre, 41, side === "X" ? "#e0413a" : "#f2b705", { class: motion }),
};
