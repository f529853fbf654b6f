/*
 * Members in private memory, which are first added, then sorted, and then taken out in order. This
 * is an external merge sort in small: each block is sorted by itself, and a heap merges the blocks.
 * So no call takes longer than one block does, and no second copy is needed.
 */
#pragma once

#include "shm/base/buffer.h"
#include "shm/containers/tree.h"

/* Its name follows, as text.h has it. */
struct listed_member {
    int64_t sort_key;
};

/* It starts as zeros. Once it has `failed` for want of memory, it is good only for freeing. */
struct member_list {
    struct buffer blocks; /* of pointers */
    uint64_t count;
    bool failed;
    size_t sorted_blocks;
    struct list_head *heads; /* a binary heap, of each sorted block that has members left */
    size_t head_count;
};

/* Returns the member's place, which holds until sorting begins; or zero without memory. */
uint32_t member_list_add(struct member_list *list, struct bytes name, int64_t sort_key);
struct listed_member *member_list_at(const struct member_list *list, uint32_t place);

static inline struct bytes listed_name(const struct listed_member *member)
{
    return text_at(member, sizeof *member);
}

/* Sorts one more block, and returns how many members that has. Zero once all are sorted. */
size_t member_list_sort_some(struct member_list *list);

/* Gives the lowest member that is left, or null. It lasts until the list is freed. */
const struct listed_member *member_list_take(struct member_list *list);

/* Frees one block. False once nothing is left. */
bool member_list_free_some(struct member_list *list);
