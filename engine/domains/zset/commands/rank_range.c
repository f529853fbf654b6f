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

/* With `after`, an end that includes its name lies after that. A leading "(" swaps the sides. */
static bool read_name(const hotshelf_value *value, bool after, int64_t *cut, struct bytes *name)
{
    if (value->type != HOTSHELF_BYTES || value->bytes.size == 0)
        return false;
    char sign = value->bytes.data[0];
    *name = (struct bytes){value->bytes.data + 1, MIN(value->bytes.size - 1, RANGE_NAME_MAX)};
    if (sign == '-' || sign == '+') {
        *cut = sign == '-' ? CUT_AT_START : CUT_AT_END;
        return name->size == 0;
    }
    *cut = after != (sign == '(') ? CUT_AFTER_NAME : CUT_BEFORE_NAME;
    return sign == '(' || sign == '[';
}

hotshelf_status range_bounds_read(struct call *call, const hotshelf_value *start,
                                  const hotshelf_value *stop, struct range_bounds *bounds)
{
    if (bounds->kind == RANGE_BY_RANK)
        return value_integer(start, &bounds->from) && value_integer(stop, &bounds->to)
                   ? HOTSHELF_OK
                   : REFUSE(call, HOTSHELF_ERR, NOT_AN_INTEGER);
    const hotshelf_value *min = bounds->descending ? stop : start;
    const hotshelf_value *max = bounds->descending ? start : stop;
    if (bounds->kind == RANGE_BY_SCORE)
        return read_score(min, false, &bounds->from) && read_score(max, true, &bounds->to)
                   ? HOTSHELF_OK
                   : REFUSE(call, HOTSHELF_ERR, "min or max is not a float");
    return read_name(min, false, &bounds->from, &bounds->from_name) &&
                   read_name(max, true, &bounds->to, &bounds->to_name)
               ? HOTSHELF_OK
               : REFUSE(call, HOTSHELF_ERR, "min or max not valid string range item");
}

void rank_range_reply(struct reply *reply, const struct zset *zset, struct rank_range range,
                      bool descending, enum range_form form)
{
    bool is_nested = form != RANGE_BARE_PAIRS && range_reply_begin(reply, range.count, form);
    struct zset_cursor cursor;
    zset_walk(&cursor, zset, range.first, range.count, descending);
    int64_t sort_key;
    struct bytes name;
    for (size_t i = 0; reply_pace(reply, i) && zset_next(&cursor, &sort_key, &name); i++)
        range_reply_member(reply, name, sort_key, form, is_nested);
}
