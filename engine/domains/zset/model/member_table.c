#include "engine/domains/zset/model/member_table.h"

#include <stdlib.h>

#define SLOT_BITS 11
#define SLOTS (1U << SLOT_BITS)
#define SLOTS_FULL (SLOTS * 5 / 8)
#define DEPTH_MAX (32 - SLOT_BITS)

struct table_slot {
    uint32_t hash;
    uint32_t place; /* in the list; zero in an empty slot */
};

struct table_page {
    uint32_t count;
    uint32_t depth; /* how many top bits its hashes share */
    struct table_slot slots[SLOTS];
};

static size_t top_bits(uint32_t hash, uint32_t count)
{
    return (uint64_t)hash >> (32 - count);
}

static struct table_page *page_of(const struct member_table *table, uint32_t hash)
{
    return table->pages[top_bits(hash, table->depth)];
}

/* The first slot from `slot` on that has this hash, or is empty. */
static uint32_t seek(const struct table_page *page, uint32_t slot, uint32_t hash)
{
    while (page->slots[slot % SLOTS].place && page->slots[slot % SLOTS].hash != hash)
        slot++;
    return slot % SLOTS;
}

void member_table_prefetch(const struct member_table *table, const uint32_t *hashes, size_t count)
{
    if (!table->pages)
        return;
    for (size_t i = 0; i < count; i++)
        (void)*(const volatile uint32_t *)&page_of(table, hashes[i])->slots[hashes[i] % SLOTS];
    for (size_t i = 0; i < count; i++) {
        const struct table_page *page = page_of(table, hashes[i]);
        uint32_t place = page->slots[seek(page, hashes[i] % SLOTS, hashes[i])].place;
        if (place)
            __builtin_prefetch(member_list_at(&table->list, place));
    }
}

struct listed_member *member_table_find(const struct member_table *table, uint32_t hash,
                                        struct bytes name)
{
    if (!table->pages)
        return NULL;
    const struct table_page *page = page_of(table, hash);
    for (uint32_t slot = seek(page, hash % SLOTS, hash); page->slots[slot].place;
         slot = seek(page, slot + 1, hash)) {
        struct listed_member *member = member_list_at(&table->list, page->slots[slot].place);
        if (bytes_equal(listed_name(member), name))
            return member;
    }
    return NULL;
}

static void put(struct table_page *page, struct table_slot entry)
{
    uint32_t slot = entry.hash % SLOTS;
    while (page->slots[slot].place)
        slot = (slot + 1) % SLOTS;
    page->slots[slot] = entry;
    page->count++;
}

static bool deepen(struct member_table *table)
{
    size_t count = (size_t)2 << table->depth;
    struct table_page **pages =
        table->depth < DEPTH_MAX ? malloc(count * sizeof(struct table_page *)) : NULL;
    if (!pages)
        return false;
    for (size_t i = 0; i < count; i++)
        pages[i] = table->pages[i / 2];
    free(table->pages);
    table->pages = pages;
    table->depth++;
    return true;
}

/* Splits the page of that hash in two, by the first bit that its hashes do not share. */
static bool split(struct member_table *table, uint32_t hash)
{
    struct table_page *low = page_of(table, hash);
    struct table_page *high =
        low->depth < table->depth || deepen(table) ? calloc(1, sizeof *high) : NULL;
    if (!high)
        return false;
    struct table_slot entries[SLOTS];
    size_t count = 0;
    for (size_t slot = 0; slot < SLOTS; slot++) {
        entries[count] = low->slots[slot];
        count += low->slots[slot].place != 0;
    }
    uint32_t depth = high->depth = low->depth + 1;
    *low = (struct table_page){.depth = depth};
    for (size_t i = 0; i < count; i++)
        put(top_bits(entries[i].hash, depth) & 1 ? high : low, entries[i]);
    size_t span = (size_t)1 << (table->depth - depth);
    for (size_t i = 0; i < span; i++)
        table->pages[(top_bits(hash, depth) | 1) * span + i] = high;
    return true;
}

static bool make_room(struct member_table *table, uint32_t hash)
{
    if (table->pages)
        return page_of(table, hash)->count < SLOTS_FULL || split(table, hash);
    struct table_page *page = calloc(1, sizeof *page);
    table->pages = page ? malloc(sizeof(struct table_page *)) : NULL;
    if (table->pages)
        table->pages[0] = page;
    else
        free(page);
    return table->pages;
}

void member_table_add(struct member_table *table, uint32_t hash, struct bytes name,
                      int64_t sort_key)
{
    uint32_t place = make_room(table, hash) ? member_list_add(&table->list, name, sort_key) : 0;
    if (place)
        put(page_of(table, hash), (struct table_slot){hash, place});
    else
        table->list.failed = true;
}

bool member_table_free_some(struct member_table *table)
{
    if (table->pages && table->freed < (size_t)1 << table->depth) {
        struct table_page *page = table->pages[table->freed];
        table->freed += (size_t)1 << (table->depth - page->depth);
        free(page);
        return true;
    }
    free(table->pages);
    table->pages = NULL;
    return member_list_free_some(&table->list);
}
