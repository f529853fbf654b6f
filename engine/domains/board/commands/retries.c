#include "engine/domains/board/commands/retries.h"

#include "engine/domains/board/commands/board_handlers.h"
#include "engine/domains/board/model/producer.h"

#include <glib.h>
#include <inttypes.h>

/* What one producer owes one board. In the tree, the text of the names follows. */
struct owed {
    struct bytes board, producer;
    struct buffer numbers; /* of int64_t, ascending */
};

static int compare_names(const void *left, const void *right)
{
    const struct owed *a = left;
    const struct owed *b = right;
    int order = bytes_compare(a->board, b->board);
    return order ? order : bytes_compare(a->producer, b->producer);
}

static int64_t *numbers_of(const struct owed *owed)
{
    return (int64_t *)owed->numbers.data;
}

static size_t count_of(const struct owed *owed)
{
    return owed->numbers.size / sizeof(int64_t);
}

static size_t count_through(const struct owed *owed, int64_t number)
{
    size_t low = 0;
    for (size_t high = count_of(owed); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (numbers_of(owed)[middle] <= number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct owed *find(const struct retries *retries, const struct request *request)
{
    struct owed key = {request->args[BOARD].text, request->args[RECORD_PRODUCER].text};
    return retries->producers && key.producer.data ? g_tree_lookup(retries->producers, &key) : NULL;
}

/* Null past the limit. */
static struct owed *add(struct retries *retries, struct bytes board, struct bytes producer)
{
    if (!retries->producers)
        retries->producers = g_tree_new(compare_names);
    if (g_tree_nnodes(retries->producers) >= RETRIES_PRODUCERS_MAX)
        return NULL;
    struct owed *owed = g_malloc(sizeof *owed + board.size + producer.size);
    char *text = (char *)(owed + 1);
    bytes_copy(text, board);
    bytes_copy(text + board.size, producer);
    *owed = (struct owed){{text, board.size}, {text + board.size, producer.size}};
    g_tree_insert(retries->producers, owed, owed);
    return owed;
}

/* Removes the numbers at some positions, and the producer with its last one. */
static void forget(struct retries *retries, struct owed *owed, size_t first, size_t end)
{
    retries->numbers -= end - first;
    if (end - first < count_of(owed)) {
        if (first < end)
            memmove(numbers_of(owed) + first, numbers_of(owed) + end,
                    (count_of(owed) - end) * sizeof(int64_t));
        owed->numbers.size -= (end - first) * sizeof(int64_t);
        return;
    }
    g_tree_remove(retries->producers, owed);
    buffer_free(&owed->numbers);
    g_free(owed);
    if (g_tree_nnodes(retries->producers) == 0) {
        g_tree_destroy(retries->producers);
        retries->producers = NULL;
    }
}

/* All of them, if there is no such board. */
static size_t count_settled(const struct owed *owed, struct state *state)
{
    const struct board *board = board_named(state, owed->board);
    return board ? count_through(owed, producer_last(&state->heap.latest, board, owed->producer))
                 : count_of(owed);
}

hotshelf_status retries_admit(const struct retries *retries, struct state *state,
                              const struct request *request, struct refusal *refusal)
{
    const struct owed *owed = find(retries, request);
    size_t first = owed ? count_settled(owed, state) : 0;
    if (!owed || first == count_of(owed) ||
        numbers_of(owed)[first] >= request->args[RECORD_NUMBER].number)
        return HOTSHELF_OK;
    return refusal_set(refusal, HOTSHELF_TRYAGAIN,
                       "record %" PRId64 " of producer %s was refused, and must not be overtaken: "
                       "send it again first, or give it up with BOARD.SKIP",
                       numbers_of(owed)[first], QUOTE(owed->producer));
}

bool retries_await(struct retries *retries, const struct request *request)
{
    const union arg *args = request->args;
    if (!args[RECORD_PRODUCER].text.data)
        return true;
    struct owed *owed = find(retries, request);
    if (!owed && !(owed = add(retries, args[BOARD].text, args[RECORD_PRODUCER].text)))
        return false;
    int64_t number = args[RECORD_NUMBER].number;
    size_t place = count_through(owed, number);
    if (place > 0 && numbers_of(owed)[place - 1] == number)
        return true;
    if (count_of(owed) >= RETRIES_NUMBERS_MAX || retries->numbers >= RETRIES_TOTAL_MAX ||
        !buffer_reserve(&owed->numbers, sizeof number))
        return false;
    int64_t *numbers = numbers_of(owed);
    memmove(numbers + place + 1, numbers + place, (count_of(owed) - place) * sizeof number);
    numbers[place] = number;
    owed->numbers.size += sizeof number;
    retries->numbers++;
    return true;
}

void retries_cancel(struct retries *retries, const struct request *request)
{
    struct owed *owed = find(retries, request);
    int64_t number = request->args[RECORD_NUMBER].number;
    size_t end = owed ? count_through(owed, number) : 0;
    if (end > 0 && numbers_of(owed)[end - 1] == number)
        forget(retries, owed, end - 1, end);
}

/* The first in order of names that comes after `key`. Null if there is none. */
static struct owed *next_after(const struct retries *retries, const struct owed *key)
{
    GTreeNode *node = retries->producers ? g_tree_upper_bound(retries->producers, key) : NULL;
    return node ? g_tree_node_value(node) : NULL;
}

void retries_drop_board(struct retries *retries, struct bytes board)
{
    const struct owed key = {board, BYTES("")};
    for (struct owed *owed; (owed = next_after(retries, &key)) && bytes_equal(owed->board, board);)
        forget(retries, owed, 0, count_of(owed));
}

static struct owed *first_of(const struct retries *retries)
{
    return next_after(retries, &(struct owed){BYTES(""), BYTES("")});
}

void retries_prune(struct retries *retries, struct state *state)
{
    for (struct owed *owed = first_of(retries), *next; owed; owed = next) {
        next = next_after(retries, owed);
        forget(retries, owed, 0, count_settled(owed, state));
    }
}

void retries_destroy(struct retries *retries)
{
    for (struct owed *owed; (owed = first_of(retries));)
        forget(retries, owed, 0, count_of(owed));
}
