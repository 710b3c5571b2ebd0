"""Connect Four as a package of its own. Importing it registers the game, and Bonspiel imports it once installed."""

import bonspiel

bonspiel.register_game(
    "connect4",
    "connect_four.rules:ConnectFour",
    agents="connect_four.profiles:Agents",
    recipes="connect_four.profiles:Recipes",
    page="connect_four.profiles:Page",
)
