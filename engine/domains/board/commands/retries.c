#include "engine/domains/board/commands/retries.h"

#include "engine/domains/board/commands/board_handlers.h"
#include "engine/domains/board/model/producer.h"
#include "engine/values/midnight.h"

#include <glib.h>
#include <inttypes.h>

/* The numbers awaited from one producer on one board. The names' text is stored after it. */
struct awaited {
    struct bytes board, producer;
    struct buffer numbers; /* of int64_t, ascending */
    int64_t refused_ms;    /* of its latest refusal; UNSET until retries_prune() has seen that */
};

static int compare_names(const void *left, const void *right)
{
    const struct awaited *a = left;
    const struct awaited *b = right;
    int order = bytes_compare(a->board, b->board);
    return order ? order : bytes_compare(a->producer, b->producer);
}

static int64_t *numbers_of(const struct awaited *awaited)
{
    return (int64_t *)awaited->numbers.data;
}

static size_t count_of(const struct awaited *awaited)
{
    return awaited->numbers.size / sizeof(int64_t);
}

static size_t count_through(const struct awaited *awaited, int64_t number)
{
    size_t low = 0;
    for (size_t high = count_of(awaited); low < high;) {
        size_t middle = low + (high - low) / 2;
        if (numbers_of(awaited)[middle] <= number)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static struct awaited *find(const struct retries *retries, const struct request *request)
{
    struct awaited key = {request->args[BOARD].text, request->args[RECORD_PRODUCER].text};
    return retries->producers && key.producer.data ? g_tree_lookup(retries->producers, &key) : NULL;
}

/* Null past the limit. */
static struct awaited *add(struct retries *retries, struct bytes board, struct bytes producer)
{
    if (!retries->producers)
        retries->producers = g_tree_new(compare_names);
    if (g_tree_nnodes(retries->producers) >= RETRIES_PRODUCERS_MAX)
        return NULL;
    struct awaited *awaited = g_malloc(sizeof *awaited + board.size + producer.size);
    char *text = (char *)(awaited + 1);
    bytes_copy(text, board);
    bytes_copy(text + board.size, producer);
    *awaited = (struct awaited){{text, board.size}, {text + board.size, producer.size}};
    g_tree_insert(retries->producers, awaited, awaited);
    return awaited;
}

/* Removes the numbers at some positions, and the producer with its last one. */
static void forget(struct retries *retries, struct awaited *awaited, size_t first, size_t end)
{
    retries->numbers -= end - first;
    if (end - first < count_of(awaited)) {
        if (first < end)
            memmove(numbers_of(awaited) + first, numbers_of(awaited) + end,
                    (count_of(awaited) - end) * sizeof(int64_t));
        awaited->numbers.size -= (end - first) * sizeof(int64_t);
        return;
    }
    g_tree_remove(retries->producers, awaited);
    buffer_free(&awaited->numbers);
    g_free(awaited);
    if (g_tree_nnodes(retries->producers) == 0) {
        g_tree_destroy(retries->producers);
        retries->producers = NULL;
    }
}

/* All of them, if there is no such board. */
static size_t count_settled(const struct awaited *awaited, struct state *state)
{
    const struct board *board = board_named(state, awaited->board);
    if (!board)
        return count_of(awaited);
    const struct producer *known = producer_find(&state->heap.latest, board, awaited->producer);
    return known ? count_through(awaited, known->last) : 0;
}

hotshelf_status retries_admit(const struct retries *retries, struct state *state,
                              const struct request *request, struct refusal *refusal)
{
    const struct awaited *awaited = find(retries, request);
    size_t first = awaited ? count_settled(awaited, state) : 0;
    if (!awaited || first == count_of(awaited) ||
        numbers_of(awaited)[first] >= request->args[RECORD_NUMBER].number)
        return HOTSHELF_OK;
    return refusal_set(refusal, HOTSHELF_TRYAGAIN,
                       "record %" PRId64 " of producer %s was refused, and must not be overtaken: "
                       "send it again first, or give it up with BOARD.SKIP",
                       numbers_of(awaited)[first], QUOTE(awaited->producer));
}

bool retries_await(struct retries *retries, const struct request *request)
{
    const union arg *args = request->args;
    if (!args[RECORD_PRODUCER].text.data)
        return true;
    struct awaited *awaited = find(retries, request);
    if (!awaited && !(awaited = add(retries, args[BOARD].text, args[RECORD_PRODUCER].text)))
        return false;
    awaited->refused_ms = UNSET;
    int64_t number = args[RECORD_NUMBER].number;
    size_t place = count_through(awaited, number);
    if (place > 0 && numbers_of(awaited)[place - 1] == number)
        return true;
    if (count_of(awaited) >= RETRIES_NUMBERS_MAX || retries->numbers >= RETRIES_TOTAL_MAX ||
        !buffer_reserve(&awaited->numbers, sizeof number))
        return false;
    int64_t *numbers = numbers_of(awaited);
    memmove(numbers + place + 1, numbers + place, (count_of(awaited) - place) * sizeof number);
    numbers[place] = number;
    awaited->numbers.size += sizeof number;
    retries->numbers++;
    return true;
}

void retries_cancel(struct retries *retries, const struct request *request)
{
    struct awaited *awaited = find(retries, request);
    int64_t number = request->args[RECORD_NUMBER].number;
    size_t end = awaited ? count_through(awaited, number) : 0;
    if (end > 0 && numbers_of(awaited)[end - 1] == number)
        forget(retries, awaited, end - 1, end);
}

/* The first in order of names that comes after `key`. Null if there is none. */
static struct awaited *next_after(const struct retries *retries, const struct awaited *key)
{
    GTreeNode *node = retries->producers ? g_tree_upper_bound(retries->producers, key) : NULL;
    return node ? g_tree_node_value(node) : NULL;
}

void retries_drop_board(struct retries *retries, struct bytes board)
{
    const struct awaited key = {board, BYTES("")};
    for (struct awaited *awaited;
         (awaited = next_after(retries, &key)) && bytes_equal(awaited->board, board);)
        forget(retries, awaited, 0, count_of(awaited));
}

static struct awaited *first_of(const struct retries *retries)
{
    return next_after(retries, &(struct awaited){BYTES(""), BYTES("")});
}

void retries_prune(struct retries *retries, struct state *state, int64_t now_ms)
{
    for (struct awaited *awaited = first_of(retries), *next; awaited; awaited = next) {
        next = next_after(retries, awaited);
        if (awaited->refused_ms == UNSET)
            awaited->refused_ms = now_ms;
        bool is_idle = now_ms >= midnight_after(awaited->refused_ms, PRODUCER_IDLE_DAYS);
        forget(retries, awaited, 0, is_idle ? count_of(awaited) : count_settled(awaited, state));
    }
}

void retries_hand_over(struct retries *retries, struct handover *handover)
{
    int count = retries->producers ? g_tree_nnodes(retries->producers) : 0;
    HANDOVER(handover, count);
    HANDOVER(handover, retries->numbers);
    for (struct awaited *awaited = first_of(retries); count-- > 0 && !handover->error;
         awaited = next_after(retries, awaited)) {
        struct name_copy board = {0};
        struct name_copy producer = {0};
        if (awaited) {
            text_store(&board, 0, awaited->board);
            text_store(&producer, 0, awaited->producer);
        }
        HANDOVER(handover, board);
        HANDOVER(handover, producer);
        if (!awaited)
            awaited = add(retries, text_at(&board, 0), text_at(&producer, 0));
        HANDOVER(handover, awaited->refused_ms);
        handover_buffer(handover, &awaited->numbers, 0);
    }
}

void retries_destroy(struct retries *retries)
{
    for (struct awaited *awaited; (awaited = first_of(retries));)
        forget(retries, awaited, 0, count_of(awaited));
}
