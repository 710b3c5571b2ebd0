"""Splitting a file of SGF into its games, each of which may have a character set of its own."""

import codecs
import re
from collections.abc import Iterator

from sgfmill import sgf_grammar

from bonspiel.arena.records.entries import games_without_a_start
from bonspiel.envs.core import InputError

_START = re.compile(rb"\(\s*;")
_NEXT_TREE = re.compile(rb"\(\s*;\s*[A-Z]{1,2}\[")
_CHARACTER_SET = re.compile(rb"[\];]\s*CA\s*\[\s*([^\s\\\[\]][^\\\[\]]*)\]")
_UNENDED_VALUE = re.compile(rb"\s*\[")
_SUPERSETS = {"shift_jis": "cp932", "gb2312": "gbk", "big5": "cp950", "euc_kr": "cp949"}
"""Windows programs write these wider sets under the names of the narrower ones."""


def sgf_games(content: bytes) -> Iterator[bytes | InputError]:
    """The text of each game as UTF-8, or the reason why it cannot be had."""
    end = 0
    was_whole = True
    while True:
        found = _START.search(content, end)
        start = found.start() if found else len(content)
        yield from games_without_a_start(content[end:start].decode("latin-1"), was_whole)
        if not found:
            return
        try:
            text, length = _game_at(content, start)
        except InputError as error:
            yield error
            text, length = _tree_at(content, start)
        else:
            yield text
        end = start + length
        was_whole = text.endswith(b")")
        if text[-1:].isalpha() and _UNENDED_VALUE.match(content, end):
            return  # the rest of the file is inside that value


def _tree_at(content: bytes, start: int) -> tuple[bytes, int]:
    _, end = sgf_grammar.tokenise(content, start)
    return content[start:end], end - start


def _game_at(content: bytes, start: int) -> tuple[bytes, int]:
    """Its text, and its length in the file.

    Decoding comes first, since in Shift JIS, GBK and Big5 a character's second byte may be a backslash or a bracket.
    """
    next_tree = _NEXT_TREE.search(content, start + 1)
    declared = _CHARACTER_SET.search(content, start, next_tree.start() if next_tree else len(content))
    if not declared:
        return _tree_at(content, start)
    name = declared[1].decode(errors="replace").strip()
    try:
        encoding = codecs.lookup(name).name
        encoding = _SUPERSETS.get(encoding, encoding)
        if encoding in ("utf-8", "utf-8-sig"):
            return _tree_at(content, start)
        if b"(;".decode(encoding) != "(;":
            raise LookupError(encoding)
        # The game ends before the next one that names its set, so no part of the file is decoded twice.
        following = _CHARACTER_SET.search(content, declared.end())
        rest = content[start : following.start() if following else None].decode(encoding, "surrogateescape")
        tree, _ = _tree_at(rest.encode(errors="surrogatepass"), 0)
        text = tree.decode(errors="surrogatepass")
        return text.encode(errors="replace"), len(text.encode(encoding, "surrogateescape"))
    except (LookupError, ValueError):
        raise InputError(f"its character set {name!r:.40} is unknown, or is not that of its text") from None
