#include "simulation/shards/digests.h"

#include "engine/command/request_keys.h"
#include "engine/domains/coupon/model/escrow.h"
#include "net/protocol/binary.h"
#include "simulation/shards/history.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#define READS_MAX 80

enum subject {
    OF_TWIN,    /* a key that the twin has too */
    OF_KEY,     /* another, which does not depend on how much of the catalog a shard has */
    OF_CATALOG, /* all shards come to agree on it */
    OF_NODE,
};

/* With a count, it stands for so many, in which # is each number. */
static const struct {
    enum subject subject;
    uint32_t count;
    const char *text;
} forms[] = {
    {OF_TWIN, LASTING_USERS, "TODO.LIST u# STATE all"},
    {OF_TWIN, 1, "BOARD.TOP days 99 WITHMETRICS"},
    {OF_TWIN, 1, "BOARD.TOP days 99 GROUP g0"},
    {OF_TWIN, 3, "BOARD.HISTORY days m1#"},
    {OF_TWIN, 1, "BOARD.TOP hot 99 WITHMETRICS"},
    {OF_TWIN, 3, "ZRANGE z# 0 -1 WITHSCORES"},
    {OF_TWIN, 1, "ZRANGE {z0}sum 0 -1 WITHSCORES"},
    {OF_TWIN, 1, "ZRANGE {z1}old 0 -1 WITHSCORES"},
    {OF_TWIN, 1, "PTTL z1"},
    {OF_KEY, LASTING_USERS, "COUPON.WALLET u# STATE all"},
    {OF_KEY, 1, "BOARD.TOP mixed 99 WITHMETRICS"},
    {OF_KEY, 3, "BOARD.HISTORY mixed m#"},
    {OF_CATALOG, 1, "TODO.KINDS"},
    {OF_CATALOG, 1, "COUPON.INFO total"},
    {OF_CATALOG, 1, "COUPON.INFO daily"},
    {OF_CATALOG, 1, "COUPON.INFO brief"},
    {OF_CATALOG, 3, "COUPON.FOR s# PRODUCTS p0 p1 p2"},
    {OF_NODE, USERS - LASTING_USERS, "TODO.LIST v# STATE all"},
    {OF_NODE, USERS - LASTING_USERS, "COUPON.WALLET v# STATE all"},
    {OF_NODE, 3, "SOURCE.RANGES feed p#"},
    {OF_NODE, 1, "SHARD.ARRIVALS coupon"},
};

/* Each shard has its own of these. */
static const char *const local_fields[] = {"open", NULL};

struct read {
    enum subject subject;
    char *text;
    struct line line;
};

/* The last has no text. */
static const struct read *all_reads(const struct run *run)
{
    static struct read reads[READS_MAX];
    struct read *read = reads;
    for (size_t i = reads->text ? COUNT_OF(forms) : 0; i < COUNT_OF(forms); i++) {
        for (uint32_t number = 0; number < forms[i].count; number++, read++) {
            INVARIANT(read + 1 < reads + READS_MAX);
            read->subject = forms[i].subject;
            read->text = g_strdelimit(g_strdup(forms[i].text), "#", (char)('0' + number));
            line_parse(&read->line, &run->table, read->text);
        }
    }
    return reads;
}

/* It calls the handler itself, since routing would refuse a key that is not served. */
static struct bytes reply_to(struct node *node, const struct read *read, int64_t now_ms,
                             struct answer *answer)
{
    struct state *state = &node->engine.writer.state;
    struct view view = state->heap.latest;
    struct reply reply = {&answer->frame, &binary_format};
    struct refusal refusal;
    buffer_rewind(reply.out, 0);
    binary_begin_reply(reply.out, 0);
    if (read->line.request.command->run(&(struct call){.request = &read->line.request,
                                                       .reply = &reply,
                                                       .view = &view,
                                                       .root = state->root,
                                                       .now_ms = now_ms,
                                                       .refusal = &refusal})) {
        buffer_rewind(reply.out, 0);
        binary_begin_reply(reply.out, 0);
        reply_error(&reply, refusal.text);
    }
    return buffer_from(reply.out, 0);
}

static uint64_t add_escrow(uint64_t digest, struct state *state, const char *name)
{
    shm_ref ref = coupon_find(&state->heap.latest, state->root, bytes_of(name));
    const struct coupon *coupon = heap_peek(&state->heap, ref);
    if (!ref || !coupon->escrow)
        return digest;
    const struct escrow *escrow = heap_peek(&state->heap, coupon->escrow);
    digest = XXH3_64bits_withSeed(&escrow->state, sizeof escrow->state, digest);
    return XXH3_64bits_withSeed(heap_peek(&state->heap, escrow->ledger),
                                escrow->rows * sizeof(struct ledger_row), digest);
}

uint64_t digest_of_node(struct run *run, struct node *node)
{
    struct state *state = &node->engine.writer.state;
    uint64_t digest =
        XXH3_64bits_withSeed(shard_of(state), sizeof(struct shard_state),
                             (uint64_t)(state->root->last_grant * 31 + state->root->last_run));
    digest = XXH3_64bits_withSeed(shard_tables_of(state), sizeof(struct shard_tables), digest);
    digest =
        add_escrow(add_escrow(add_escrow(digest, state, "total"), state, "daily"), state, "brief");
    for (const struct read *read = all_reads(run); read->text; read++) {
        struct bytes reply = reply_to(node, read, state->root->time_ms, &run->answer);
        digest = XXH3_64bits_withSeed(reply.data, reply.size, digest);
    }
    return digest;
}

static char *find_difference(struct run *run, const struct read *read, struct node *expected,
                             struct node *actual, int64_t now_ms)
{
    static struct answer other;
    if (bytes_equal(reply_to(expected, read, now_ms, &run->answer),
                    reply_to(actual, read, now_ms, &other)))
        return NULL;
    const char *const *skipped = read->subject == OF_CATALOG ? local_fields : NULL;
    g_autofree char *wanted = history_describe(answer_decode(&run->answer), skipped);
    g_autofree char *found = history_describe(answer_decode(&other), skipped);
    return skipped && strcmp(wanted, found) == 0
               ? NULL
               : g_strdup_printf("on shard %u, %s replies\n%s\nand not\n%s", actual->number,
                                 read->text, found, wanted);
}

void digests_compare_copies(struct run *run, struct node *source, struct node *target)
{
    struct slot_range slots = move_range(&engine_shard(&source->engine)->move);
    int64_t now_ms = MAX(engine_now_ms(&source->engine), engine_now_ms(&target->engine));
    for (const struct read *read = all_reads(run); read->subject <= OF_KEY; read++) {
        struct bytes key = request_key(&read->line.request, 0);
        if (!slot_range_has(slots, hash_slot_of(key)) ||
            (run->workload.erasure.is_on && bytes_equal(key, BYTES("mixed"))))
            continue;
        char *difference = find_difference(run, read, source, target, now_ms);
        EXPECT(run, !difference, "the target's copy differs: %s", difference);
    }
}

void digests_compare_with_twin(struct run *run, struct node *twin, int64_t now_ms)
{
    for (const struct read *read = all_reads(run); read->subject == OF_TWIN; read++) {
        struct node *owner = run_owner_of(run, request_key(&read->line.request, 0));
        char *difference = find_difference(run, read, twin, owner, now_ms);
        EXPECT(run, !difference, "a lone node would differ: %s", difference);
    }
}

char *digests_find_catalog_difference(struct run *run, struct node *node, int64_t now_ms)
{
    char *difference = NULL;
    for (const struct read *read = all_reads(run); read->text && !difference; read++)
        if (read->subject == OF_CATALOG)
            difference = find_difference(run, read, &run->nodes[CATALOG], node, now_ms);
    return difference;
}
