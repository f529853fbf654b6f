#include "engine/domains/zset/model/zset_range.h"

/* The name lasts as long as the cursor. */
static struct tree_key member_at(struct zset_cursor *cursor, const struct zset *zset, uint32_t rank)
{
    struct tree_key member = {0};
    zset_walk(cursor, zset, rank, 1, false);
    zset_next(cursor, &member.score, &member.name);
    return member;
}

/* Where all scores are equal, as is usual, one descent finds it. */
static uint32_t count_names_below(const struct zset *zset, struct bytes name)
{
    struct zset_cursor cursor;
    int64_t lowest = member_at(&cursor, zset, 0).score;
    if (lowest == member_at(&cursor, zset, zset->count - 1).score)
        return zset_count_before(zset, &(struct tree_key){.score = lowest, .name = name});
    uint32_t low = 0;
    for (uint32_t high = zset->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (bytes_compare(member_at(&cursor, zset, middle).name, name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint32_t rank_of_cut(const struct zset *zset, enum name_cut cut, struct bytes name)
{
    if (cut == CUT_AT_START || cut == CUT_AT_END || zset->count == 0)
        return cut == CUT_AT_END ? zset->count : 0;
    char next[RANGE_NAME_MAX + 1]; /* the first name after this one */
    bytes_copy(next, name);
    next[name.size] = 0;
    return count_names_below(zset, (struct bytes){next, name.size + (cut == CUT_AFTER_NAME)});
}

static struct rank_range limit(struct rank_range range, const struct range_bounds *bounds)
{
    if (bounds->offset < 0 || bounds->offset >= range.count)
        return (struct rank_range){0};
    uint32_t left = range.count - (uint32_t)bounds->offset;
    uint32_t taken = bounds->count < 0 ? left : (uint32_t)MIN(bounds->count, left);
    return (struct rank_range){
        range.first + (bounds->descending ? left - taken : (uint32_t)bounds->offset), taken};
}

struct rank_range rank_range_within(const struct zset *zset, const struct range_bounds *bounds)
{
    int64_t total = zset->count;
    int64_t first;
    int64_t end;
    if (bounds->kind == RANGE_BY_RANK) {
        first = bounds->from < 0 ? MAX(bounds->from + total, 0) : bounds->from;
        end = (bounds->to < 0 ? bounds->to + total : MIN(bounds->to, total - 1)) + 1;
    } else if (bounds->kind == RANGE_BY_SCORE) {
        first = zset_count_before(zset, &(struct tree_key){.score = bounds->from});
        end = zset_count_before(zset, &(struct tree_key){.score = bounds->to});
    } else {
        first = rank_of_cut(zset, (enum name_cut)bounds->from, bounds->from_name);
        end = rank_of_cut(zset, (enum name_cut)bounds->to, bounds->to_name);
    }
    if (first >= end)
        return (struct rank_range){0};
    bool mirrored = bounds->descending && bounds->kind == RANGE_BY_RANK;
    struct rank_range range = {(uint32_t)(mirrored ? total - end : first), (uint32_t)(end - first)};
    return bounds->is_limited ? limit(range, bounds) : range;
}
