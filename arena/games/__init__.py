"""Each game's own record formats and engine protocols."""
