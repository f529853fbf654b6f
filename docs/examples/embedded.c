/* embedded DIR RIDER: runs the engine in this process, and counts one more order for a rider. */
#include <hotshelf.h>
#include <inttypes.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    if (argc != 3) {
        fputs("usage: embedded DIR RIDER\n", stderr);
        return 2;
    }
    hotshelf *list;
    hotshelf_bytes board = hotshelf_str("riders");
    hotshelf_bytes rider = hotshelf_str(argv[2]);
    hotshelf_value definition[] = {hotshelf_arg(board), hotshelf_arg(hotshelf_str("SCALE")),
                                   hotshelf_arg_integer(0)};
    hotshelf_standing standing;
    int result = hotshelf_open(&list, argv[1], NULL);
    if (result == 0)
        result = hotshelf_call(list, "BOARD.DEFINE", definition, 3, NULL);
    if (result == 0)
        result = hotshelf_board_record(list, board, rider, hotshelf_str("score"),
                                       (hotshelf_decimal){.units = 1}, NULL);
    if (result == 0)
        result = hotshelf_board_rank(list, board, rider, &standing);
    if (result == 0)
        printf("rank %" PRId64 " of %" PRId64 ", score %" PRId64 "\n", standing.rank,
               standing.total, standing.score.units);
    else
        fprintf(stderr, "%s\n", hotshelf_message(list));
    hotshelf_close(list);
    return result != 0;
}
