/* The typed calls: each builds one command's arguments, and reads its reply into a struct. */
#include "net/client/typed.h"

#include "engine/domains/events/commands/events_commands.h"
#include "engine/domains/todo/commands/todo_commands.h"
#include "engine/domains/todo/model/todo_constants.h"

#include <errno.h>

const hotshelf_value *typed_field(struct fields *fields, struct bytes key)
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
    return typed_field(&(struct fields){map, 0}, bytes_of(key));
}

uint32_t typed_choice(const hotshelf_value *value, const char *const *words)
{
    hotshelf_bytes word = typed_bytes(value);
    uint32_t choice = 0;
    while (words[choice] && !is_word((struct bytes){word.data, word.size}, words[choice]))
        choice++;
    return choice;
}

int typed_call_for(hotshelf *handle, uint32_t types, const struct command *command,
                   const hotshelf_value *args, size_t count, const hotshelf_value **reply)
{
    static const hotshelf_value none;
    *reply = &none;
    if (handle->in_transaction)
        return fail(&handle->failure, -EBUSY, "a typed call cannot be queued after MULTI");
    int result = handle_call(handle, command, args, count, reply);
    if (result == 0 && !(types >> (*reply)->type & 1))
        return fail(&handle->failure, -EPROTO, "%s gave a reply of the wrong type", command->name);
    return result;
}

int typed_call(hotshelf *handle, hotshelf_type type, const struct command *command,
               const hotshelf_value *args, size_t count, const hotshelf_value **reply)
{
    return typed_call_for(handle, 1U << type, command, args, count, reply);
}

bool typed_has_consumer(const hotshelf_value *info, hotshelf_bytes consumer)
{
    struct fields consumers = {hotshelf_field(info, "consumers"), 0};
    return typed_field(&consumers, (struct bytes){consumer.data, consumer.size});
}

int64_t typed_id_before_oldest(const hotshelf_value *info)
{
    int64_t oldest = typed_integer(hotshelf_field(info, "oldest"));
    return oldest > 0 ? oldest - 1 : typed_integer(hotshelf_field(info, "newest"));
}

hotshelf_event typed_event(const hotshelf_value *value)
{
    struct fields fields = {value, 0};
    hotshelf_event event = {.whole = value};
    event.id = typed_integer(FIELD("id"));
    event.type = typed_bytes(FIELD("type"));
    event.time = typed_integer(FIELD("time"));
    event.record = FIELD("record");
    return event;
}

void hotshelf_todo_of(const hotshelf_value *value, hotshelf_todo *todo)
{
    struct fields fields = {value, 0};
    todo->user = typed_bytes(FIELD("user"));
    todo->kind = typed_bytes(FIELD("kind"));
    todo->ref = typed_bytes(FIELD("ref"));
    todo->level = typed_choice(FIELD("level"), todo_level_words);
    todo->state = typed_choice(FIELD("state"), todo_state_words);
    todo->priority = typed_integer(FIELD("priority"));
    todo->start = typed_integer(FIELD("start"));
    todo->due = typed_integer(FIELD("due"));
    todo->data = typed_bytes(FIELD("data"));
    todo->version = typed_integer(FIELD("version"));
    todo->created = typed_integer(FIELD("created"));
    todo->ended = typed_integer(FIELD("ended"));
    todo->reason = typed_bytes(FIELD("reason"));
}

static int change_todo(hotshelf *handle, const struct command *command, hotshelf_bytes user,
                       hotshelf_bytes kind, hotshelf_bytes ref, hotshelf_todo *todo)
{
    const hotshelf_value args[] = {hotshelf_arg(user), hotshelf_arg(kind), hotshelf_arg(ref)};
    const hotshelf_value *reply;
    int result = typed_call(handle, HOTSHELF_MAP, command, args, COUNT_OF(args), &reply);
    if (result == 0 && todo)
        hotshelf_todo_of(reply, todo);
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
    int result = typed_call(handle, HOTSHELF_LIST, command, args, arg_count, &reply);
    if (result)
        return result;
    for (size_t i = 0; todos && i < MIN(capacity, reply->list.count); i++)
        hotshelf_todo_of(&reply->list.items[i], &todos[i]);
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

int hotshelf_todo_drop(hotshelf *handle, hotshelf_bytes kind)
{
    const hotshelf_value args[] = {hotshelf_arg(kind)};
    return typed_call(handle, HOTSHELF_BYTES, &todo_drop, args, 1, &(const hotshelf_value *){0});
}

int hotshelf_user_erase(hotshelf *handle, hotshelf_bytes user)
{
    const hotshelf_value args[] = {hotshelf_arg(user)};
    return typed_call(handle, HOTSHELF_BYTES, &user_erase, args, 1, &(const hotshelf_value *){0});
}
