/* The typed calls for leaderboards. */
#include "engine/domains/board/commands/board_commands.h"
#include "engine/domains/board/model/board_constants.h"
#include "net/client/typed.h"

#include <errno.h>

/* A null score is a huge number, at a scale that no board has. */
static hotshelf_decimal score_of(const hotshelf_value *value)
{
    return value && value->type == HOTSHELF_DECIMAL ? value->decimal
                                                    : (hotshelf_decimal){SCORE_NULL, SCALE_MAX + 1};
}

static hotshelf_standing standing_of(struct fields fields)
{
    hotshelf_standing standing = {.rank = typed_integer(FIELD("rank"))};
    standing.score = score_of(FIELD("score"));
    standing.total = typed_integer(FIELD("total"));
    return standing;
}

static int call_for_score(hotshelf *handle, const struct command *command,
                          const hotshelf_value *args, size_t count, hotshelf_decimal *score)
{
    const hotshelf_value *reply;
    int result = typed_call_for(handle, 1U << HOTSHELF_DECIMAL | 1U << HOTSHELF_NULL, command, args,
                                count, &reply);
    if (result == 0 && score)
        *score = score_of(reply);
    return result;
}

int hotshelf_board_record(hotshelf *handle, hotshelf_bytes board, hotshelf_bytes member,
                          hotshelf_bytes metric, hotshelf_decimal value, hotshelf_decimal *score)
{
    const hotshelf_value args[] = {hotshelf_arg(board),
                                   hotshelf_arg(member),
                                   hotshelf_arg(hotshelf_str("METRICS")),
                                   hotshelf_arg(metric),
                                   {HOTSHELF_DECIMAL, {.decimal = value}}};
    return call_for_score(handle, &board_record, args, COUNT_OF(args), score);
}

int hotshelf_board_rank(hotshelf *handle, hotshelf_bytes board, hotshelf_bytes member,
                        hotshelf_standing *standing)
{
    const hotshelf_value args[] = {hotshelf_arg(board), hotshelf_arg(member)};
    struct fields fields = {0};
    int result = typed_call(handle, HOTSHELF_MAP, &board_rank, args, COUNT_OF(args), &fields.map);
    if (result == 0 && standing)
        *standing = standing_of(fields);
    return result;
}

int hotshelf_board_top(hotshelf *handle, hotshelf_bytes board, hotshelf_row *rows, size_t capacity,
                       size_t *count)
{
    const hotshelf_value args[] = {hotshelf_arg(board),
                                   hotshelf_arg_integer((int64_t)MIN(capacity, INT64_MAX))};
    const hotshelf_value *reply;
    int result = typed_call(handle, HOTSHELF_LIST, &board_top, args, COUNT_OF(args), &reply);
    if (result)
        return result;
    size_t given = MIN(capacity, reply->list.count);
    for (size_t i = 0; rows && i < given; i++) {
        const hotshelf_value *row = &reply->list.items[i];
        if (row->type != HOTSHELF_LIST || row->list.count < 3)
            return fail(&handle->failure, -EPROTO, "BOARD.TOP gave a row of the wrong form");
        const hotshelf_value *cells = row->list.items;
        rows[i] =
            (hotshelf_row){typed_integer(&cells[0]), typed_bytes(&cells[1]), score_of(&cells[2])};
    }
    if (count)
        *count = given;
    return 0;
}

int hotshelf_board_ban(hotshelf *handle, hotshelf_bytes board, hotshelf_bytes member)
{
    const hotshelf_value args[] = {hotshelf_arg(board), hotshelf_arg(member)};
    return typed_call_for_ok(handle, &board_ban, args, COUNT_OF(args));
}

int hotshelf_board_unban(hotshelf *handle, hotshelf_bytes board, hotshelf_bytes member)
{
    const hotshelf_value args[] = {hotshelf_arg(board), hotshelf_arg(member)};
    return typed_call_for_ok(handle, &board_unban, args, COUNT_OF(args));
}

int hotshelf_board_freeze(hotshelf *handle, hotshelf_bytes board, uint32_t rows)
{
    const hotshelf_value args[] = {hotshelf_arg(board), rows ? hotshelf_arg_integer(rows)
                                                             : hotshelf_arg(hotshelf_str("ALL"))};
    return typed_call_for_ok(handle, &board_freeze, args, COUNT_OF(args));
}

int hotshelf_board_thaw(hotshelf *handle, hotshelf_bytes board)
{
    const hotshelf_value args[] = {hotshelf_arg(board)};
    return typed_call_for_ok(handle, &board_thaw, args, COUNT_OF(args));
}

int hotshelf_board_amend(hotshelf *handle, hotshelf_bytes board, hotshelf_bytes member,
                         hotshelf_bytes period, hotshelf_bytes metric, hotshelf_decimal value,
                         hotshelf_decimal *score)
{
    const hotshelf_value args[] = {hotshelf_arg(board),
                                   hotshelf_arg(member),
                                   hotshelf_arg(hotshelf_str("PERIOD")),
                                   hotshelf_arg(period),
                                   hotshelf_arg(hotshelf_str("AMEND")),
                                   hotshelf_arg(hotshelf_str("METRICS")),
                                   hotshelf_arg(metric),
                                   {HOTSHELF_DECIMAL, {.decimal = value}}};
    return call_for_score(handle, &board_set, args, COUNT_OF(args), score);
}

int hotshelf_board_history(hotshelf *handle, hotshelf_bytes board, hotshelf_bytes member,
                           hotshelf_past_standing *periods, size_t capacity, size_t *count)
{
    const hotshelf_value args[] = {hotshelf_arg(board), hotshelf_arg(member),
                                   hotshelf_arg(hotshelf_str("LIMIT")),
                                   hotshelf_arg_integer((int64_t)MIN(capacity, INT64_MAX))};
    const hotshelf_value *reply;
    int result = typed_call(handle, HOTSHELF_LIST, &board_history, args, COUNT_OF(args), &reply);
    if (result)
        return result;
    size_t given = MIN(capacity, reply->list.count);
    for (size_t i = 0; periods && i < given; i++) {
        struct fields fields = {&reply->list.items[i], 0};
        periods[i].period = typed_bytes(FIELD("period"));
        periods[i].standing = standing_of(fields);
        periods[i].group = typed_bytes(FIELD("group"));
    }
    if (count)
        *count = given;
    return 0;
}

int hotshelf_board_groups(hotshelf *handle, hotshelf_bytes board, hotshelf_group *groups,
                          size_t capacity, size_t *count)
{
    const hotshelf_value args[] = {hotshelf_arg(board)};
    const hotshelf_value *reply;
    int result = typed_call(handle, HOTSHELF_LIST, &board_groups, args, COUNT_OF(args), &reply);
    if (result)
        return result;
    for (size_t i = 0; groups && i < MIN(capacity, reply->list.count); i++) {
        const hotshelf_value *row = &reply->list.items[i];
        if (row->type != HOTSHELF_LIST || row->list.count < 2)
            return fail(&handle->failure, -EPROTO, "BOARD.GROUPS gave a row of the wrong form");
        groups[i] =
            (hotshelf_group){typed_bytes(&row->list.items[0]), typed_integer(&row->list.items[1])};
    }
    if (count)
        *count = reply->list.count;
    return 0;
}
