#include "engine/domains/zset/commands/rank_range.h"

/* Gives the sort key of a score, or with `after` the next one up. A leading "(" swaps those. */
static bool read_score(const hotshelf_value *value, bool after, int64_t *sort_key)
{
    double score;
    struct bytes text = {value->bytes.data, value->bytes.size};
    bool open = value->type == HOTSHELF_BYTES && text.size > 0 && text.data[0] == '(';
    if (value->type == HOTSHELF_BYTES
            ? !parse_bound((struct bytes){text.data + open, text.size - open}, &score)
            : !value_real(value, &score))
        return false;
    *sort_key = zset_sort_key(score) + (after != open);
    return true;
}

hotshelf_status range_bounds_read(struct call *call, const hotshelf_value *start,
                                  const hotshelf_value *stop, struct range_bounds *bounds)
{
    if (!bounds->by_score)
        return value_integer(start, &bounds->from) && value_integer(stop, &bounds->to)
                   ? HOTSHELF_OK
                   : REFUSE(call, HOTSHELF_ERR, NOT_AN_INTEGER);
    return read_score(bounds->descending ? stop : start, false, &bounds->from) &&
                   read_score(bounds->descending ? start : stop, true, &bounds->to)
               ? HOTSHELF_OK
               : REFUSE(call, HOTSHELF_ERR, "min or max is not a float");
}

struct rank_range rank_range_within(const struct zset *zset, const struct range_bounds *bounds)
{
    int64_t total = zset->count;
    int64_t first;
    int64_t end;
    if (bounds->by_score) {
        first = zset_count_below(zset, bounds->from);
        end = zset_count_below(zset, bounds->to);
    } else {
        first = bounds->from < 0 ? MAX(bounds->from + total, 0) : bounds->from;
        end = (bounds->to < 0 ? bounds->to + total : MIN(bounds->to, total - 1)) + 1;
    }
    if (first >= end)
        return (struct rank_range){0};
    bool mirrored = bounds->descending && !bounds->by_score;
    return (struct rank_range){(uint32_t)(mirrored ? total - end : first), (uint32_t)(end - first)};
}

void rank_range_reply(struct reply *reply, const struct zset *zset, struct rank_range range,
                      bool descending, enum range_form form)
{
    bool nested = form == RANGE_PAIRS && !reply->format->flat_pairs;
    reply_list(reply, (size_t)range.count * (form == RANGE_NAMES || nested ? 1 : 2));
    struct zset_cursor cursor;
    zset_walk(&cursor, zset, range.first, range.count, descending);
    int64_t sort_key;
    struct bytes name;
    for (size_t i = 0; reply_pace(reply, i) && zset_next(&cursor, &sort_key, &name); i++) {
        if (nested)
            reply_list(reply, 2);
        reply_text(reply, name);
        if (form != RANGE_NAMES)
            reply_real(reply, zset_score(sort_key));
    }
}
