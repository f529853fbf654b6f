#include "engine/checkpoint/repack.h"

#include "engine/checkpoint/loader.h"
#include "engine/checkpoint/saver.h"

#include <errno.h>
#include <stdlib.h>

#define PIECE_SIZE MIB

struct piece {
    struct piece *next;
    size_t size;
    uint8_t records[PIECE_SIZE + SAVER_OVERRUN];
};

static int save(const struct state *state, struct piece **link)
{
    struct saver saver;
    saver_open(&saver, state->heap.latest);
    int result = 1;
    for (struct piece *piece; result > 0 && (piece = *link = malloc(sizeof *piece));) {
        uint8_t *end = piece->records;
        result = saver_run(&saver, &end, end + PIECE_SIZE, SIZE_MAX);
        piece->size = (size_t)(end - piece->records);
        piece->next = NULL;
        link = &piece->next;
    }
    saver_close(&saver);
    return result ? -ENOMEM : 0;
}

int repack(struct state *state, const struct state_options *options)
{
    struct piece *pieces = NULL;
    int error = save(state, &pieces);
    if (!error) {
        state_destroy(state);
        error = state_create(state, options, &(struct failure){0});
    }
    struct loader loader;
    loader_init(&loader, state);
    for (struct piece *piece; (piece = pieces); free(piece)) {
        pieces = piece->next;
        if (!error)
            error = loader_load(&loader, (struct bytes){(const char *)piece->records, piece->size});
    }
    return error;
}
