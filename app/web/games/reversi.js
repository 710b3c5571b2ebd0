export const look = { ground: "#2c8a5a", grid: "#1d6540", dot: "#00000055" };
