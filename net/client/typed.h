/* What the typed calls and the helpers share: reading replies into plain values. */
#pragma once

#include "net/client/handle.h"

/* Reads a map's fields by name. Asked for in the order that they come, each is found at once. */
struct fields {
    const hotshelf_value *map;
    size_t next;
};

const hotshelf_value *typed_field(struct fields *fields, struct bytes key);
#define FIELD(key) typed_field(&fields, BYTES(key))

/* Each takes null, or a value of another type, for what is unset. */

static inline int64_t typed_integer(const hotshelf_value *value)
{
    return value && value->type == HOTSHELF_INTEGER ? value->integer : HOTSHELF_NO_TIME;
}

static inline hotshelf_bytes typed_bytes(const hotshelf_value *value)
{
    return value && value->type == HOTSHELF_BYTES ? value->bytes : (hotshelf_bytes){0};
}

static inline struct bytes typed_text(const hotshelf_value *value)
{
    hotshelf_bytes bytes = typed_bytes(value);
    return (struct bytes){bytes.data, bytes.size};
}

static inline hotshelf_items typed_list(const hotshelf_value *value)
{
    return value && value->type == HOTSHELF_LIST ? value->list : (hotshelf_items){0};
}

static inline hotshelf_decimal typed_decimal(const hotshelf_value *value)
{
    return value && value->type == HOTSHELF_DECIMAL ? value->decimal : (hotshelf_decimal){0};
}

/* The position of a word in `words`, or of the null that ends them. */
uint32_t typed_choice(const hotshelf_value *value, const char *const *words);

static inline hotshelf_value typed_word(const char *word)
{
    return hotshelf_arg(hotshelf_str(word));
}

/* Reads an event of a reply to EVENTS.READ, but for its shard. */
hotshelf_event typed_event(const hotshelf_value *value);

/* These two read a reply to EVENTS.INFO. */
bool typed_has_consumer(const hotshelf_value *info, hotshelf_bytes consumer);
int64_t typed_id_before_oldest(const hotshelf_value *info);

/* handle_call() of a command whose reply must be of `type`. */
int typed_call(hotshelf *handle, hotshelf_type type, const struct command *command,
               const hotshelf_value *args, size_t count, const hotshelf_value **reply);

/* Room for a name that must outlast the reply that it may lie in. One too long stays too long. */
struct kept_name {
    char bytes[SHM_NAME_MAX + 1];
};

static inline hotshelf_bytes typed_keep(struct kept_name *room, hotshelf_bytes name)
{
    size_t size = MIN(name.size, sizeof room->bytes);
    bytes_copy(room->bytes, (struct bytes){name.data, size});
    return (hotshelf_bytes){name.data ? room->bytes : NULL, size};
}

/* As typed_call(), with a bit in `types` for each that the reply may be of. */
int typed_call_for(hotshelf *handle, uint32_t types, const struct command *command,
                   const hotshelf_value *args, size_t count, const hotshelf_value **reply);

/* As typed_call(), for a command that replies OK. */
static inline int typed_call_for_ok(hotshelf *handle, const struct command *command,
                                    const hotshelf_value *args, size_t count)
{
    const hotshelf_value *reply;
    return typed_call(handle, HOTSHELF_BYTES, command, args, count, &reply);
}
