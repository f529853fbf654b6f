"""attached.py DIR BOARD: a board's top ten, read from shared memory through the C library."""
import os
import sys
from ctypes import (CDLL, POINTER, Structure, byref, c_char_p, c_int64, c_size_t, c_uint8, c_void_p,
                    cast, string_at)
from decimal import Decimal


class Bytes(Structure):
    _fields_ = [("data", c_void_p), ("size", c_size_t)]


class Score(Structure):
    _fields_ = [("units", c_int64), ("scale", c_uint8)]


class Row(Structure):
    _fields_ = [("rank", c_int64), ("member", Bytes), ("score", Score)]


library = CDLL("libhotshelf-client.so.0")
library.hotshelf_attach.argtypes = [POINTER(c_void_p), c_char_p, c_void_p]
library.hotshelf_board_top.argtypes = [c_void_p, Bytes, POINTER(Row), c_size_t, POINTER(c_size_t)]
library.hotshelf_message.argtypes = library.hotshelf_close.argtypes = [c_void_p]
library.hotshelf_message.restype = c_char_p
library.hotshelf_close.restype = None


def top(client: c_void_p, board: bytes, most: int) -> list[tuple[int, bytes, Decimal]]:
    """Copies the names, which last only until the next call on the handle."""
    rows, count = (Row * most)(), c_size_t()
    name = Bytes(cast(c_char_p(board), c_void_p), len(board))
    if library.hotshelf_board_top(client, name, rows, most, byref(count)):
        raise OSError(library.hotshelf_message(client).decode())
    return [(row.rank, string_at(row.member.data, row.member.size),
             Decimal(row.score.units) / 10**row.score.scale) for row in rows[:count.value]]


def main(directory: str, board: str) -> None:
    client = c_void_p()
    try:
        if library.hotshelf_attach(byref(client), os.fsencode(directory), None):
            raise OSError(library.hotshelf_message(client).decode())
        for rank, member, score in top(client, board.encode(), 10):
            print(rank, member.decode(errors="replace"), score)
    finally:
        library.hotshelf_close(client)


if __name__ == "__main__":
    main(*sys.argv[1:])
