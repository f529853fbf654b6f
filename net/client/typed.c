/* The typed calls: each builds one command's arguments, and reads its reply into a struct. */
#include "net/client/handle.h"

#include "engine/board/board.h"
#include "engine/coupon/handlers.h"
#include "engine/todo/todo.h"

#include <errno.h>

/* Reads a map's fields by name. Asked for in the order that they come, each is found at once. */
struct fields {
    const hotshelf_value *map;
    size_t next;
};

static const hotshelf_value *find_field(struct fields *fields, struct bytes key)
{
    size_t count = fields->map && fields->map->type == HOTSHELF_MAP ? fields->map->list.count : 0;
    for (size_t tried = 0; tried < count; tried++) {
        fields->next = fields->next < count ? fields->next : 0;
        const hotshelf_value *pair = &fields->map->list.items[2 * fields->next++];
        if (pair->type == HOTSHELF_BYTES &&
            bytes_equal(key, (struct bytes){pair->bytes.data, pair->bytes.size}))
            return pair + 1;
    }
    return NULL;
}

const hotshelf_value *hotshelf_field(const hotshelf_value *map, const char *key)
{
    return find_field(&(struct fields){map, 0}, bytes_of(key));
}

static int64_t as_integer(const hotshelf_value *value)
{
    return value && value->type == HOTSHELF_INTEGER ? value->integer : HOTSHELF_NO_TIME;
}

static hotshelf_bytes as_bytes(const hotshelf_value *value)
{
    return value && value->type == HOTSHELF_BYTES ? value->bytes : (hotshelf_bytes){0};
}

static hotshelf_decimal as_decimal(const hotshelf_value *value)
{
    return value && value->type == HOTSHELF_DECIMAL ? value->decimal : (hotshelf_decimal){0};
}

static uint32_t as_choice(const hotshelf_value *value, const char *const *words)
{
    hotshelf_bytes word = as_bytes(value);
    uint32_t choice = 0;
    while (words[choice] && !is_word((struct bytes){word.data, word.size}, words[choice]))
        choice++;
    return choice;
}

#define FIELD(key) find_field(&fields, BYTES(key))

static int call_for(hotshelf *handle, hotshelf_type type, const struct command *command,
                    const hotshelf_value *args, size_t count, const hotshelf_value **reply)
{
    static const hotshelf_value none;
    *reply = &none;
    if (handle->in_transaction)
        return fail(&handle->failure, -EBUSY, "a typed call cannot be queued after MULTI");
    int result = handle_call(handle, command, args, count, reply);
    if (result == 0 && (*reply)->type != type)
        return fail(&handle->failure, -EPROTO, "%s gave a reply of the wrong type", command->name);
    return result;
}

static void read_todo(const hotshelf_value *map, hotshelf_todo *todo)
{
    struct fields fields = {map, 0};
    todo->user = as_bytes(FIELD("user"));
    todo->kind = as_bytes(FIELD("kind"));
    todo->ref = as_bytes(FIELD("ref"));
    todo->level = as_choice(FIELD("level"), kind_level_words);
    todo->state = as_choice(FIELD("state"), todo_state_words);
    todo->priority = as_integer(FIELD("priority"));
    todo->start = as_integer(FIELD("start"));
    todo->due = as_integer(FIELD("due"));
    todo->data = as_bytes(FIELD("data"));
    todo->version = as_integer(FIELD("version"));
    todo->created = as_integer(FIELD("created"));
    todo->ended = as_integer(FIELD("ended"));
    todo->reason = as_bytes(FIELD("reason"));
}

static int change_todo(hotshelf *handle, const struct command *command, hotshelf_bytes user,
                       hotshelf_bytes kind, hotshelf_bytes ref, hotshelf_todo *todo)
{
    const hotshelf_value args[] = {hotshelf_arg(user), hotshelf_arg(kind), hotshelf_arg(ref)};
    const hotshelf_value *reply;
    int result = call_for(handle, HOTSHELF_MAP, command, args, COUNT_OF(args), &reply);
    if (result == 0 && todo)
        read_todo(reply, todo);
    return result;
}

int hotshelf_todo_add(hotshelf *handle, hotshelf_bytes user, hotshelf_bytes kind,
                      hotshelf_bytes ref, hotshelf_todo *todo)
{
    return change_todo(handle, &todo_add, user, kind, ref, todo);
}

int hotshelf_todo_done(hotshelf *handle, hotshelf_bytes user, hotshelf_bytes kind,
                       hotshelf_bytes ref, hotshelf_todo *todo)
{
    return change_todo(handle, &todo_done, user, kind, ref, todo);
}

static int list_todos(hotshelf *handle, const struct command *command, const hotshelf_value *args,
                      size_t arg_count, hotshelf_todo *todos, size_t capacity, size_t *count)
{
    const hotshelf_value *reply;
    int result = call_for(handle, HOTSHELF_LIST, command, args, arg_count, &reply);
    if (result)
        return result;
    for (size_t i = 0; todos && i < MIN(capacity, reply->list.count); i++)
        read_todo(&reply->list.items[i], &todos[i]);
    if (count)
        *count = reply->list.count;
    return 0;
}

int hotshelf_todo_list(hotshelf *handle, hotshelf_bytes user, hotshelf_todo *todos, size_t capacity,
                       size_t *count)
{
    const hotshelf_value args[] = {hotshelf_arg(user)};
    return list_todos(handle, &todo_list, args, COUNT_OF(args), todos, capacity, count);
}

int hotshelf_todo_gate(hotshelf *handle, hotshelf_bytes user, hotshelf_bytes action,
                       hotshelf_todo *todos, size_t capacity, size_t *count)
{
    const hotshelf_value args[] = {hotshelf_arg(user), hotshelf_arg(action)};
    return list_todos(handle, &todo_gate, args, COUNT_OF(args), todos, capacity, count);
}

int hotshelf_board_record(hotshelf *handle, hotshelf_bytes board, hotshelf_bytes member,
                          hotshelf_bytes metric, hotshelf_decimal value, hotshelf_decimal *score)
{
    const hotshelf_value args[] = {hotshelf_arg(board),
                                   hotshelf_arg(member),
                                   hotshelf_arg(hotshelf_str("METRICS")),
                                   hotshelf_arg(metric),
                                   {HOTSHELF_DECIMAL, {.decimal = value}}};
    const hotshelf_value *reply;
    int result = call_for(handle, HOTSHELF_DECIMAL, &board_record, args, COUNT_OF(args), &reply);
    if (result == 0 && score)
        *score = reply->decimal;
    return result;
}

int hotshelf_board_rank(hotshelf *handle, hotshelf_bytes board, hotshelf_bytes member,
                        hotshelf_standing *standing)
{
    const hotshelf_value args[] = {hotshelf_arg(board), hotshelf_arg(member)};
    struct fields fields = {0};
    int result = call_for(handle, HOTSHELF_MAP, &board_rank, args, COUNT_OF(args), &fields.map);
    if (result == 0 && standing) {
        standing->rank = as_integer(FIELD("rank"));
        standing->score = as_decimal(FIELD("score"));
        standing->total = as_integer(FIELD("total"));
    }
    return result;
}

int hotshelf_board_top(hotshelf *handle, hotshelf_bytes board, hotshelf_row *rows, size_t capacity,
                       size_t *count)
{
    const hotshelf_value args[] = {hotshelf_arg(board),
                                   hotshelf_arg_integer((int64_t)MIN(capacity, INT64_MAX))};
    const hotshelf_value *reply;
    int result = call_for(handle, HOTSHELF_LIST, &board_top, args, COUNT_OF(args), &reply);
    if (result)
        return result;
    size_t given = MIN(capacity, reply->list.count);
    for (size_t i = 0; rows && i < given; i++) {
        const hotshelf_value *row = &reply->list.items[i];
        if (row->type != HOTSHELF_LIST || row->list.count < 3)
            return fail(&handle->failure, -EPROTO, "BOARD.TOP gave a row of the wrong form");
        const hotshelf_value *cells = row->list.items;
        rows[i] = (hotshelf_row){as_integer(&cells[0]), as_bytes(&cells[1]), as_decimal(&cells[2])};
    }
    if (count)
        *count = given;
    return 0;
}

int hotshelf_coupon_claim(hotshelf *handle, hotshelf_bytes coupon, hotshelf_bytes user,
                          hotshelf_bytes request_id, hotshelf_grant *grant)
{
    const hotshelf_value args[] = {hotshelf_arg(coupon), hotshelf_arg(user),
                                   hotshelf_arg(hotshelf_str("ID")), hotshelf_arg(request_id)};
    struct fields fields = {0};
    int result =
        call_for(handle, HOTSHELF_MAP, &coupon_claim, args, request_id.data ? 4 : 2, &fields.map);
    if (result == 0 && grant) {
        grant->id = as_integer(FIELD("id"));
        grant->coupon = as_bytes(FIELD("coupon"));
        grant->user = as_bytes(FIELD("user"));
        grant->state = as_choice(FIELD("state"), grant_state_words);
        grant->claimed = as_integer(FIELD("claimed"));
        grant->expires = as_integer(FIELD("expires"));
        grant->order = as_bytes(FIELD("order"));
    }
    return result;
}
