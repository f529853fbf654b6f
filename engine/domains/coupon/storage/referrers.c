#include "engine/domains/coupon/storage/referrers.h"

#include <stdlib.h>

#define ENTRIES_WALKED_MAX (4 * WALLET_ENTRIES_MAX) /* for one coupon, as that is one step */

struct note {
    shm_ref coupon, wallet;
    uint32_t cursor; /* at which the wallets' index has that wallet */
    uint32_t next;   /* notes are numbered from 1 */
};

/* A chained hash table by coupon, with a chain for each coupon that there was at first. */
struct notes {
    struct heap_cache base;
    struct buffer all;
    uint32_t chain_count;
    uint32_t chains[];
};

static void destroy(struct heap_cache *base)
{
    struct notes *notes = OWNER_OF(base, struct notes, base);
    buffer_free(&notes->all);
    free(notes);
}

static struct notes *notes_of(const struct defrag_walk *walk)
{
    return walk->notes ? OWNER_OF(walk->notes, struct notes, base) : NULL;
}

static struct notes *open_notes(struct defrag_walk *walk)
{
    if (walk->notes)
        return notes_of(walk);
    const struct root *root = heap_peek(walk->heap, walk->heap->segment.header->root);
    const struct coupon_lists *lists = heap_peek(walk->heap, root->coupon_lists);
    struct notes *notes = calloc(1, sizeof *notes + lists->by_serial.count * sizeof(uint32_t));
    if (!notes)
        return NULL;
    notes->base.destroy = destroy;
    notes->chain_count = lists->by_serial.count;
    walk->notes = &notes->base;
    return notes;
}

static uint32_t *chain_of(struct notes *notes, shm_ref coupon)
{
    uint32_t hash = coupon * UINT32_C(0x9e3779b1);
    return &notes->chains[(uint64_t)hash * notes->chain_count >> 32];
}

static const struct note *note_at(const struct notes *notes, uint32_t number)
{
    return number ? (const struct note *)notes->all.data + (number - 1) : NULL;
}

uint64_t referrers_count(const struct heap *heap, shm_ref coupon)
{
    const struct coupon *record = heap_peek(heap, coupon);
    const struct coupon_counts *counts = heap_peek(heap, record->counts);
    return (uint64_t)(record->issued - counts->departed + counts->counting_entries);
}

void referrers_note(struct defrag_walk *walk, shm_ref coupon, shm_ref wallet)
{
    struct heap *heap = walk->heap;
    if (!defrag_wants(walk, coupon) || referrers_count(heap, coupon) > DEFRAG_REFERRERS_MAX)
        return;
    struct notes *notes = open_notes(walk);
    if (!notes || notes->all.failed)
        return;
    uint32_t *chain = chain_of(notes, coupon);
    const struct note *last = note_at(notes, *chain);
    walk->work += DEFRAG_VISIT_WORK;
    if (*chain && last->coupon == coupon && last->wallet == wallet)
        return;
    struct note note = {coupon, wallet,
                        index_cursor_of(&heap->latest, packed_list_name(heap, wallet)), *chain};
    buffer_append(&notes->all, &note, sizeof note);
    if (!notes->all.failed)
        *chain = (uint32_t)(notes->all.size / sizeof note);
}

static void clear_if_found(shm_ref record, void *context)
{
    shm_ref *sought = context;
    if (*sought == record)
        *sought = 0;
}

static bool is_still_a_wallet(struct heap *heap, const struct root *root, const struct note *note)
{
    shm_ref sought = note->wallet;
    index_scan(&heap->latest, &root->wallets.index, note->cursor, clear_if_found, &sought);
    return sought == 0;
}

static int compare_refs(const void *a, const void *b)
{
    return (*(const shm_ref *)a > *(const shm_ref *)b) -
           (*(const shm_ref *)a < *(const shm_ref *)b);
}

/* In order, so that one which was noted twice can be told. Returns how many there are. */
static size_t noted_wallets(struct defrag_walk *walk, const struct root *root, shm_ref coupon,
                            shm_ref wallets[DEFRAG_REFERRERS_MAX])
{
    struct notes *notes = notes_of(walk);
    size_t count = 0;
    for (const struct note *note = notes ? note_at(notes, *chain_of(notes, coupon)) : NULL;
         note && count < DEFRAG_REFERRERS_MAX; note = note_at(notes, note->next)) {
        walk->work += DEFRAG_VISIT_WORK;
        if (note->coupon == coupon && is_still_a_wallet(walk->heap, root, note))
            wallets[count++] = note->wallet;
    }
    qsort(wallets, count, sizeof *wallets, compare_refs);
    return count;
}

bool referrers_find(struct defrag_walk *walk, const struct root *root, shm_ref coupon,
                    struct referrers *referrers)
{
    uint64_t expected = referrers_count(walk->heap, coupon);
    if (expected > DEFRAG_REFERRERS_MAX)
        return false;
    shm_ref wallets[DEFRAG_REFERRERS_MAX];
    size_t count = noted_wallets(walk, root, coupon, wallets);
    size_t walked = 0;
    referrers->count = 0;
    for (size_t i = 0; i < count && walked < ENTRIES_WALKED_MAX; i++) {
        if (i > 0 && wallets[i] == wallets[i - 1])
            continue;
        struct packed_list_cursor cursor;
        packed_list_open_at(&cursor, &walk->heap->latest, wallets[i]);
        for (const struct wallet_entry *entry;
             referrers->count < expected && (entry = packed_list_next(&cursor)); walked++)
            if (entry->coupon == coupon)
                referrers->links[referrers->count++] = &entry->coupon;
    }
    walk->work += walked;
    return referrers->count == expected;
}
