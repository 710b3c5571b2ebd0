"""Slow, plain versions of things that the package does fast. They share no code with it."""

import cmath
import math

WAYS = {"n": (-1, 0), "e": (0, 1), "s": (1, 0), "w": (0, -1)}
REFLECTIONS = {"/": dict(zip("nesw", "enws", strict=True)), "\\": dict(zip("nesw", "wsen", strict=True))}


class PlainDuel:
    def __init__(self, position, plies_left=200):
        cells, side = position.split()
        self.board = {divmod(cell, 4): piece for cell, piece in enumerate(cells) if piece != "."}
        self.mover, self.plies_left, self.result = "XO".index(side), plies_left, None

    def position(self):
        return "".join(self.board.get(divmod(cell, 4), ".") for cell in range(16)) + " " + "XO"[self.mover]

    def own_guns(self):
        return "nesw" if self.mover else "NESW"

    def moves(self):
        """The board after each legal action."""
        moves = {}
        for (row, column), piece in self.board.items():
            first = (4 * row + column) * 9
            if piece not in "/\\" + self.own_guns():
                continue
            for number, (down, right) in enumerate(WAYS.values()):
                target = row + down, column + right
                if max(target) < 4 and min(target) >= 0 and target not in self.board:
                    moves[first + number] = self.board | {target: piece}
                    del moves[first + number][row, column]
            if piece in "/\\":
                moves[first + 8] = self.board | {(row, column): "/" if piece == "\\" else "\\"}
            else:
                for number, turned in enumerate(self.own_guns()):
                    if turned != piece:
                        moves[first + 4 + number] = self.board | {(row, column): turned}
        return moves

    def play(self, action):
        self.board = self.moves()[action]
        ((place, gun),) = [(place, piece) for place, piece in self.board.items() if piece in self.own_guns()]
        way = gun.lower()
        while max(place) < 4 and min(place) >= 0 and self.result is None:
            place = place[0] + WAYS[way][0], place[1] + WAYS[way][1]
            piece = self.board.get(place)
            if piece in REFLECTIONS:
                way = REFLECTIONS[piece][way]
            elif piece:
                self.result = (1 - 2 * self.mover) * (-1 if piece in self.own_guns() else 1)
        self.plies_left -= 1
        if self.result is None and self.plies_left == 0:
            self.result = 0
        self.mover = 1 - self.mover


def windows(size, length):
    """Every straight run of cells of a length."""
    for row in range(size):
        for column in range(size):
            for down, right in ((0, 1), (1, 0), (1, 1), (1, -1)):
                places = [(row + down * step, column + right * step) for step in range(length)]
                if all(0 <= r < size and 0 <= c < size for r, c in places):
                    yield [r * size + c for r, c in places]


class PlainNode:
    """The Gomoku study's pure MCTS: every child made at once, and a score for each."""

    def __init__(self, prior):
        self.prior, self.visits, self.mean, self.children = prior, 0, 0.0, {}

    def playout(self, game):
        """Returns the result for player 0. `game` has legal(), play(), mover(), result() and rollout()."""
        if not self.children:
            if game.result() is None:
                self.children = {action: PlainNode(1 / len(game.legal())) for action in game.legal()}
            result = game.rollout()
        else:
            bonus = math.sqrt(self.visits)
            action = max(self.children, key=lambda a: self.children[a].score(bonus))
            child, sign = self.children[action], 1 - 2 * game.mover()
            game.play(action)
            result = child.playout(game)
            child.mean += (sign * result - child.mean) / child.visits
        self.visits += 1
        return result

    def score(self, root_of_parent_visits):
        return self.mean + 5 * self.prior * root_of_parent_visits / (1 + self.visits)


def plain_draw(physics, vx, vy, spin):
    """One stone on an empty sheet, a millisecond at a time, in the official frame. None if it leaves play."""
    dc1, velocity = physics == "dc1", complex(vx, vy)
    place, spin = (complex(2.375, 41.28), spin * 0.066696) if dc1 else (0j, spin * math.pi / 2)
    seconds = 0.0005 if dc1 else 0.001
    while True:
        speed = abs(velocity)
        slowed = speed - seconds * (12.009216 if dc1 else 9.80665 * (0.00200985 / (speed + 0.06385782) + 0.00626286))
        if slowed <= 0:
            break
        turn = math.atan(0.066696 * 12.009216 * seconds / slowed) if dc1 else 0.0082 * speed**-0.8 * seconds
        velocity *= slowed / speed * cmath.exp(1j * math.copysign(turn, spin) * (abs(spin) > 1.2e-7))
        spin = spin if dc1 else math.copysign(max(abs(spin) - 0.025 / max(speed, 0.001) * seconds, 0), spin)
        place, seconds = place + velocity * 0.001, 0.001
        if abs(place.real - 2.375 * dc1) >= 2.23 or (place.imag <= 2.905 if dc1 else place.imag >= 40.379):
            return None
    return [place.real, place.imag] if (place.imag < 11.135 if dc1 else place.imag > 32.149) else None


def _run_through(black, stone, way):
    run = {stone}
    for sign in (1, -1):
        place = stone
        while (place := (place[0] + sign * way[0], place[1] + sign * way[1])) in black:
            run.add(place)
    return frozenset(run)


def plain_renju(black, empty, stone):
    """`five`, `forbidden` or `allowed`, by trying stones on sets of places, word for word as the rules define them."""
    ways, black, empty = ((0, 1), (1, 0), (1, 1), (1, -1)), black | {stone}, empty - {stone}

    def near(way, among):
        return [
            place for step in range(-4, 5) if (place := (stone[0] + step * way[0], stone[1] + step * way[1])) in among
        ]

    def fours(stones, free, way):
        """The four stones of each way to make exactly five."""
        runs = ((place, _run_through(stones | {place}, stone, way)) for place in near(way, free))
        return [run - {place} for place, run in runs if len(run) == 5 and place in run]

    def is_three(way):
        for place in near(way, empty):
            found = [four for four in fours(black | {place}, empty - {place}, way) if place in four]
            if len(set(found)) < len(found) and plain_renju(black, empty, place) == "allowed":
                return True
        return False

    lengths = [len(_run_through(black, stone, way)) for way in ways]
    if 5 in lengths:
        return "five"
    if max(lengths) > 5 or sum(len(set(fours(black, empty, way))) for way in ways) > 1:
        return "forbidden"
    open_ways = [way for way in ways if len(near(way, black)) >= 3]
    return "forbidden" if len(open_ways) > 1 and sum(map(is_three, open_ways)) > 1 else "allowed"
