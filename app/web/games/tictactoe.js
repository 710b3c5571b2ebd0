import { line, ring, svg } from "../dom.js";

function mark(side, [x, y], motion) {
  if (side === "O") return ring([x, y], 27, "#2f7fd1", 10, { class: motion });
  return svg("g", { class: motion }, [24, -24].map((slant) => line([[x - slant, y - 24], [x + slant, y + 24]], "#e0503f", 10)));
}

export const title = "Tic-tac-toe";
export const look = { ground: "#f4f1ea", grid: "#c4bdac", piece: mark, last: "#1d2430" };
