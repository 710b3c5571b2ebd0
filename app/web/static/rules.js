export const TITLES = { tictactoe: "Tic-tac-toe", reversi: "Reversi", gomoku: "Gomoku", duel: "Duel", curling: "Curling" };

export const RULES = {
  tictactoe: "Take turns to mark a cell. Three in a row wins.",
  reversi:
    "Place a disc so that it traps a line of the other colour against one of yours; the trapped discs flip. " +
    "If you cannot, you pass. When neither side can move, more discs wins.",
  gomoku:
    "Take turns to place a stone. The first to connect five in a line, in any direction, wins. " +
    "With exact, a longer line does not count.",
  duel:
    "Pick your gun or any mirror. Slide it to the next cell, turn the gun or flip the mirror, and then your laser " +
    "fires. Hit the other gun to win. If you hit your own, you lose.",
  curling:
    "Teams throw eight stones each in an end. The team nearest the centre scores one for each stone in the rings " +
    "that beats the other team's best, and throws first in the next end. Guards in front of the rings are safe from " +
    "the first few stones. Pick a spot: a draw stops there, and a tap, hit or peel runs through it, each harder than " +
    "the last. No throw is perfect.",
};
