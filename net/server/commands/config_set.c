#include "net/server/commands/config_set.h"

#include "engine/runtime/engine_stats.h"
#include "net/server/commands/slowlog_commands.h"
#include "net/server/session.h"
#include "net/server/session_call.h"

#include <ctype.h>
#include <inttypes.h>

#define FAILED "CONFIG SET failed (possibly related to argument %s) - "

static hotshelf_status take_number(struct call *call, size_t position, int64_t min, int64_t max,
                                   int64_t *setting)
{
    if (parse_integer(call_word(call, position + 1), setting) && *setting >= min && *setting <= max)
        return HOTSHELF_OK;
    return REFUSE(call, HOTSHELF_ERR,
                  FAILED "argument must be between %" PRId64 " and %" PRId64 " inclusive",
                  QUOTE(call_word(call, position)), min, max);
}

/* With Redis's units, in which only those that end in `b` are powers of two. */
static bool parse_memory(struct bytes text, size_t *bytes)
{
    static const struct {
        const char *name;
        size_t bytes;
    } units[] = {{"", 1},        {"b", 1},    {"k", 1000},       {"kb", KIB},
                 {"m", 1000000}, {"mb", MIB}, {"g", 1000000000}, {"gb", GIB}};
    size_t digits = 0;
    while (digits < text.size && isdigit((unsigned char)text.data[digits]))
        digits++;
    int64_t count;
    if (!parse_integer((struct bytes){text.data, digits}, &count))
        return false;
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (is_word((struct bytes){text.data + digits, text.size - digits}, units[i].name))
            return !__builtin_mul_overflow(count, units[i].bytes, bytes);
    return false;
}

static hotshelf_status take_memory(struct call *call, size_t position, size_t *bytes)
{
    const struct server *server = call_server(call);
    struct bytes name = call_word(call, position);
    if (call_session(call)->savepoint)
        return REFUSE(call, HOTSHELF_ERR,
                      FAILED "it cannot be undone, so it cannot be set inside a transaction",
                      QUOTE(name));
    if (!parse_memory(call_word(call, position + 1), bytes))
        return REFUSE(call, HOTSHELF_ERR, FAILED "argument must be a memory value", QUOTE(name));
    size_t least = server->options.engine.state.memory_bytes;
    size_t most = MAX(engine_stats(server->engine).most_bytes, least);
    if (*bytes < least || *bytes > most)
        return REFUSE(call, HOTSHELF_ERR,
                      FAILED "it can only be raised, from %zu up to %zu (%zumb)", QUOTE(name),
                      least, most, most / MIB);
    return HOTSHELF_OK;
}

/* The options are what a follower reopens its engine with. */
static hotshelf_status raise_memory(struct call *call, size_t bytes)
{
    struct server *server = call_server(call);
    size_t *setting = &server->options.engine.state.memory_bytes;
    if (bytes == *setting)
        return HOTSHELF_OK;
    if (engine_raise_memory(server->engine, bytes))
        return REFUSE(call, HOTSHELF_OOM, "there is no memory to keep track of so much more");
    *setting = bytes;
    notice_printf(server->options.notice,
                  MEMORY_SETTING " is now %zuM; give the next start --memory %zuM", bytes / MIB,
                  engine_stats(server->engine).restart_bytes / MIB);
    return HOTSHELF_OK;
}

hotshelf_status config_set(struct call *call)
{
    const struct server *server = call_server(call);
    struct slowlog_controls controls = server->slowlog.controls;
    size_t memory_bytes = server->options.engine.state.memory_bytes;
    hotshelf_status status = HOTSHELF_OK;
    for (size_t at = 1; at < call->request->item_count && !status; at += 2) {
        struct bytes name = call_word(call, at);
        if (is_word(name, MEMORY_SETTING))
            status = take_memory(call, at, &memory_bytes);
        else if (is_word(name, SLOWLOG_THRESHOLD_SETTING))
            status = take_number(call, at, -1, INT64_MAX, &controls.slower_than_us);
        else if (is_word(name, SLOWLOG_LENGTH_SETTING))
            status = take_number(call, at, 0, SLOWLOG_LENGTH_MAX, &controls.max_length);
        else
            status = REFUSE(call, HOTSHELF_ERR,
                            "CONFIG SET takes only " MEMORY_SETTING ", " SLOWLOG_THRESHOLD_SETTING
                            " and " SLOWLOG_LENGTH_SETTING ", not %s",
                            QUOTE(name));
    }
    if (!status)
        status = raise_memory(call, memory_bytes);
    return status ? status : slowlog_set_controls(call, controls);
}
