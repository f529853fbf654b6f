#include "engine/domains/zset/model/member_list.h"

#include <stdlib.h>

/* A place is a block's number, and then an offset in words. */
#define WORD sizeof(int64_t)
#define OFFSET_BITS 13
#define BLOCK_SIZE (WORD << OFFSET_BITS)
#define BLOCKS_MAX (1U << (32 - OFFSET_BITS))

/* Its members follow, each at a whole word. */
struct block {
    uint32_t size; /* with this header */
    uint32_t count;
};

/* A member with its sort key at hand. */
struct sort_entry {
    int64_t sort_key;
    const struct listed_member *member;
};

struct list_head {
    struct sort_entry entry;
    const char *end; /* of its block */
};

static struct block **blocks_of(const struct member_list *list)
{
    return (struct block **)list->blocks.data;
}

static size_t block_count(const struct member_list *list)
{
    return list->blocks.size / sizeof(struct block *);
}

static size_t size_for(struct bytes name)
{
    return round_up(sizeof(struct listed_member) + TEXT_PREFIX + name.size, WORD);
}

static const struct listed_member *member_after(const struct listed_member *member)
{
    return member + size_for(listed_name(member)) / WORD;
}

static bool add_block(struct member_list *list)
{
    bool has_room =
        block_count(list) < BLOCKS_MAX && buffer_reserve(&list->blocks, sizeof(struct block *));
    struct block *block = has_room ? malloc(BLOCK_SIZE) : NULL;
    if (!block)
        return false;
    *block = (struct block){sizeof *block};
    blocks_of(list)[block_count(list)] = block;
    list->blocks.size += sizeof(struct block *);
    return true;
}

uint32_t member_list_add(struct member_list *list, struct bytes name, int64_t sort_key)
{
    size_t size = size_for(name);
    size_t blocks = block_count(list);
    if ((blocks == 0 || blocks_of(list)[blocks - 1]->size + size > BLOCK_SIZE) &&
        !add_block(list)) {
        list->failed = true;
        return 0;
    }
    size_t last = block_count(list) - 1;
    struct block *block = blocks_of(list)[last];
    size_t offset = block->size;
    struct listed_member *member = (struct listed_member *)((char *)block + offset);
    member->sort_key = sort_key;
    text_store(member, sizeof *member, name);
    block->size += (uint32_t)size;
    block->count++;
    list->count++;
    return (uint32_t)(last << OFFSET_BITS | offset / WORD);
}

struct listed_member *member_list_at(const struct member_list *list, uint32_t place)
{
    return (struct listed_member *)blocks_of(list)[place >> OFFSET_BITS] +
           (place & ((1U << OFFSET_BITS) - 1));
}

static inline bool comes_before(const struct sort_entry *a, const struct sort_entry *b)
{
    if (__builtin_expect(a->sort_key == b->sort_key, 0))
        return bytes_compare(listed_name(a->member), listed_name(b->member)) < 0;
    return a->sort_key < b->sort_key;
}

static int compare_entries(const void *a, const void *b)
{
    return comes_before(a, b) ? -1 : 1; /* no two are equal */
}

/* Returns whether they were in order already, as those of one source are. */
static bool list_entries(const struct block *block, struct sort_entry *entries)
{
    bool is_sorted = true;
    const struct listed_member *member = (const struct listed_member *)(block + 1);
    for (size_t i = 0; i < block->count; i++, member = member_after(member)) {
        entries[i] = (struct sort_entry){member->sort_key, member};
        is_sorted = is_sorted && (i == 0 || comes_before(&entries[i - 1], &entries[i]));
    }
    return is_sorted;
}

/* The members themselves are put in order, so that merging reads each block from end to end. */
static bool sort_block(struct block *block)
{
    struct sort_entry *entries = malloc(block->count * sizeof *entries + block->size);
    if (!entries)
        return false;
    if (!list_entries(block, entries)) {
        qsort(entries, block->count, sizeof *entries, compare_entries);
        char *sorted = (char *)(entries + block->count);
        char *end = sorted;
        for (size_t i = 0; i < block->count; i++)
            end = mempcpy(end, entries[i].member, size_for(listed_name(entries[i].member)));
        memcpy(block + 1, sorted, (size_t)(end - sorted));
    }
    free(entries);
    return true;
}

/* Fills the gap at `hole` with `head`, or with the heads above it that come after that. */
static void sift_up(struct list_head *heads, size_t hole, struct list_head head)
{
    for (; hole > 0 && comes_before(&head.entry, &heads[(hole - 1) / 2].entry);
         hole = (hole - 1) / 2)
        heads[hole] = heads[(hole - 1) / 2];
    heads[hole] = head;
}

size_t member_list_sort_some(struct member_list *list)
{
    if (list->failed || list->sorted_blocks == block_count(list))
        return 0;
    struct block *block = blocks_of(list)[list->sorted_blocks];
    if (list->sorted_blocks == 0)
        list->heads = malloc(block_count(list) * sizeof *list->heads);
    list->failed = !list->heads || !sort_block(block);
    if (list->failed)
        return 0;
    list->sorted_blocks++;
    const struct listed_member *first = (const struct listed_member *)(block + 1);
    sift_up(list->heads, list->head_count++,
            (struct list_head){{first->sort_key, first}, (const char *)block + block->size});
    return block->count;
}

/* The gap at the top sinks to the bottom, which takes one comparison a level and no branch. */
const struct listed_member *member_list_take(struct member_list *list)
{
    if (list->head_count == 0)
        return NULL;
    struct list_head *heads = list->heads;
    struct list_head head = heads[0];
    const struct listed_member *taken = head.entry.member;
    const struct listed_member *next = member_after(taken);
    if ((const char *)next == head.end) {
        head = heads[--list->head_count];
    } else {
        __builtin_prefetch((const char *)next + 2 * SHM_LINE);
        head.entry = (struct sort_entry){next->sort_key, next};
    }
    size_t hole = 0;
    for (size_t child; (child = 2 * hole + 1) < list->head_count; hole = child) {
        if (child + 1 < list->head_count)
            child += comes_before(&heads[child + 1].entry, &heads[child].entry);
        heads[hole] = heads[child];
    }
    sift_up(heads, hole, head);
    return taken;
}

bool member_list_free_some(struct member_list *list)
{
    if (block_count(list) > 0) {
        list->blocks.size -= sizeof(struct block *);
        free(blocks_of(list)[block_count(list)]);
        return true;
    }
    buffer_free(&list->blocks);
    free(list->heads);
    *list = (struct member_list){0};
    return false;
}
