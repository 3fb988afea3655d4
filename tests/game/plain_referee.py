"""The rules again, in plain Python and from their description alone, to check the real referee."""


def around(square, rows, cols):
    row, col = square
    block = {(row + down, col + right) for down in (-1, 0, 1) for right in (-1, 0, 1)}
    return {(r, c) for r, c in block - {square} if 0 <= r < rows and 0 <= c < cols}


class PlainGame:
    """A game on a fixed field, with a free or risky start. A mine's content is 9."""

    def __init__(self, rows, cols, mines, rules):
        self.shape, self.mines, self.rules = (rows, cols), set(mines), rules
        self.squares = {(r, c) for r in range(rows) for c in range(cols)}
        self.open, self.shown_mines = set(), set()
        seats = range(rules.players)
        self.scores = [0.0 for _ in seats]
        self.outcomes = [None for _ in seats]
        self.peeks = [None for _ in seats]
        self.standing = [None for _ in seats]
        self.turn = 0

    def content(self, square):
        return 9 if square in self.mines else len(around(square, *self.shape) & self.mines)

    def is_legal(self, kind, square):
        here = self.standing[self.turn]
        if kind == "stop":
            return True
        if here and max(abs(here[0] - square[0]), abs(here[1] - square[1])) > self.rules.reach:
            return False
        covered = square in self.squares - self.open - self.shown_mines
        return {
            "open": covered,
            "peek": covered and self.rules.c_peek is not None and not self.peeks[self.turn],
            "flag": covered and self.rules.goal == "flag",
            "move": square in self.open and self.rules.reach is not None,
        }[kind]

    def play(self, kind, square):
        seat = self.turn
        getattr(self, f"do_{kind}")(seat, square)
        by_flags = self.rules.goal == "flag"
        if self.outcomes[seat] != "dead" and kind in ("open", "flag"):
            if self.shown_mines == self.mines if by_flags else self.is_clear():
                self.outcomes = [outcome or "cleared" for outcome in self.outcomes]
                if self.rules.goal == "doubled":
                    self.scores[seat] += len(self.open)
            if kind == "open" and not self.open:
                return
        other = (seat + 1) % self.rules.players
        if self.outcomes[other] is None:
            self.turn = other

    def is_clear(self):
        return self.open == self.squares - self.mines

    def do_open(self, seat, square):
        if square in self.mines:
            self.shown_mines.add(square)
            if self.open or self.rules.start == "risky":
                self.scores[seat] -= self.rules.c_dead
                self.outcomes[seat] = "dead"
            return
        self.standing[seat] = square if self.rules.reach else None
        due = {square}
        while due:
            self.open |= due
            self.scores[seat] += len(due)
            zeros = [s for s in due if self.rules.flood and self.content(s) == 0]
            due = {s for zero in zeros for s in around(zero, *self.shape)} - self.open

    def do_peek(self, seat, square):
        self.peeks[seat] = square
        self.scores[seat] -= self.rules.c_peek

    def do_flag(self, seat, square):
        if square in self.mines:
            self.shown_mines.add(square)
        else:
            self.outcomes[seat] = "dead"

    def do_move(self, seat, square):
        self.standing[seat] = square
        self.scores[seat] -= self.rules.c_step

    def do_stop(self, seat, square):
        self.outcomes[seat] = "stopped"

    def board(self, seat):
        rows, cols = self.shape
        return "\n".join(
            "".join(self.symbol(seat, (r, c)) for c in range(cols)) for r in range(rows)
        )

    def symbol(self, seat, square):
        if square in self.open or square in self.shown_mines:
            return ".12345678F"[self.content(square)]
        return "abcdefghiF"[self.content(square)] if square == self.peeks[seat] else "#"
