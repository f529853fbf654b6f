"""attached.py DIR BOARD: a board's top ten, read from shared memory. docs/python.md says how to install hotshelf."""
import sys

import hotshelf


def main(directory: str, board: str) -> None:
    with hotshelf.attach(directory) as shelf:
        for row in shelf.board_top(board, 10):
            print(row.rank, row.member, row.score)


if __name__ == "__main__":
    main(*sys.argv[1:])
