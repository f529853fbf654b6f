/* EXPIRE and its variants, PERSIST, and the reads of an expiry. */
#include "engine/domains/zset/commands/zset_handlers.h"
#include "engine/domains/zset/tasks/key_delete.h"

enum { WHEN = 1 };
enum condition { IF_NONE = 1 << 0, IF_ANY = 1 << 1, IF_LATER = 1 << 2, IF_EARLIER = 1 << 3 };

static hotshelf_status read_conditions(struct call *call, uint32_t *conditions)
{
    static const char *const words[] = {"NX", "XX", "GT", "LT"};
    *conditions = 0;
    for (size_t i = 0; i < call->request->item_count; i++) {
        const hotshelf_value *value = &call->request->items[i];
        size_t word = 0;
        while (word < COUNT_OF(words) && !value_is_word(value, words[word]))
            word++;
        if (word == COUNT_OF(words)) {
            struct quoted quoted =
                status_quote(value->type == HOTSHELF_BYTES ? request_item(call->request, i, 0).text
                                                           : BYTES("number"));
            return REFUSE(call, HOTSHELF_ERR, "Unsupported option %.*s",
                          (int)strlen(quoted.text) - 2, quoted.text + 1);
        }
        *conditions |= 1U << word;
    }
    if (*conditions & IF_NONE && *conditions != IF_NONE)
        return REFUSE(call, HOTSHELF_ERR,
                      "NX and XX, GT or LT options at the same time are not compatible");
    if (*conditions & IF_LATER && *conditions & IF_EARLIER)
        return REFUSE(call, HOTSHELF_ERR, "GT and LT options at the same time are not compatible");
    return HOTSHELF_OK;
}

static bool conditions_hold(uint32_t conditions, int64_t before_ms, int64_t after_ms)
{
    uint32_t holding = (before_ms == UNSET ? IF_NONE : IF_ANY) |
                       (after_ms > before_ms ? IF_LATER : 0) |
                       (after_ms < before_ms ? IF_EARLIER : 0);
    return (conditions & ~holding) == 0;
}

static hotshelf_status expire_by(struct call *call, const char *name, int64_t unit_ms,
                                 int64_t from_ms)
{
    uint32_t conditions;
    hotshelf_status status = read_conditions(call, &conditions);
    if (status)
        return status;
    struct key_expiry_set fact = {call->request->args[KEY].text};
    if (!value_integer(call->request->args[WHEN].any, &fact.expires_ms))
        return REFUSE(call, HOTSHELF_ERR, NOT_AN_INTEGER);
    if (__builtin_mul_overflow(fact.expires_ms, unit_ms, &fact.expires_ms) ||
        __builtin_add_overflow(fact.expires_ms, from_ms, &fact.expires_ms))
        return REFUSE(call, HOTSHELF_ERR, "invalid expire time in '%s' command", name);
    fact.expires_ms = MIN(fact.expires_ms, UNSET - 1);
    if ((status = key_prepare_write(call, fact.key, WRITE_KEY)))
        return status;
    struct zset zset;
    zset_open(&zset, call, fact.key);
    bool sets = zset.count > 0 && conditions_hold(conditions, zset.expires_ms, fact.expires_ms);
    reply_integer(call->reply, sets);
    if (!sets || fact.expires_ms == zset.expires_ms)
        return HOTSHELF_OK;
    return fact.expires_ms <= call->now_ms
               ? key_delete(call, fact.key)
               : writer_emit(call, zset.expires_ms == UNSET ? HEAP_GROW : HEAP_AMEND,
                             &key_expiry_set, &fact);
}

static hotshelf_status expire(struct call *call)
{
    return expire_by(call, "expire", SECOND_MS, call->now_ms);
}

static hotshelf_status pexpire(struct call *call)
{
    return expire_by(call, "pexpire", 1, call->now_ms);
}

static hotshelf_status expireat(struct call *call)
{
    return expire_by(call, "expireat", SECOND_MS, 0);
}

static hotshelf_status pexpireat(struct call *call)
{
    return expire_by(call, "pexpireat", 1, 0);
}

#define CONDITIONS_PARAM                                                                           \
    ZSET_REST("[NX|XX|GT|LT]"),                                                                    \
        .help = "Sets the expiry only if the key has none (NX), has one (XX), or the new one is "  \
                "later (GT) or earlier (LT). No expiry counts as the latest.",                     \
        .if_omitted = "no condition"

static const struct param expire_params[] = {
    KEY_PARAM,
    [WHEN] = {ZSET_ANY("seconds"), .help = "Seconds from now. Zero or less deletes the key."},
    {CONDITIONS_PARAM},
};

const struct command key_expire = {
    .name = "EXPIRE",
    .opcode = 0x0426,
    .flags = ZSET_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(expire_params),
    .run = WRITER_ONLY(expire),
    .probe = WRITER_ONLY(key_probe_request),
    .help = "Makes a key expire in so many seconds.",
    .example = "EXPIRE archive 3600",
};

static const struct param pexpire_params[] = {
    KEY_PARAM,
    [WHEN] = {ZSET_ANY("milliseconds"),
              .help = "Milliseconds from now. Zero or less deletes the key."},
    {CONDITIONS_PARAM},
};

const struct command key_pexpire = {
    .name = "PEXPIRE",
    .opcode = 0x0427,
    .flags = ZSET_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(pexpire_params),
    .run = WRITER_ONLY(pexpire),
    .probe = WRITER_ONLY(key_probe_request),
    .help = "Makes a key expire in so many milliseconds.",
    .example = "PEXPIRE archive 90000 LT",
};

static const struct param expireat_params[] = {
    KEY_PARAM,
    [WHEN] = {ZSET_ANY("seconds"),
              .help = "A Unix time in seconds. One that has passed deletes the key."},
    {CONDITIONS_PARAM},
};

const struct command key_expireat = {
    .name = "EXPIREAT",
    .opcode = 0x0428,
    .flags = ZSET_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(expireat_params),
    .run = WRITER_ONLY(expireat),
    .probe = WRITER_ONLY(key_probe_request),
    .help = "Makes a key expire at a Unix time in seconds.",
    .example = "EXPIREAT archive 1893456000",
};

static const struct param pexpireat_params[] = {
    KEY_PARAM,
    [WHEN] = {ZSET_ANY("milliseconds"),
              .help = "A Unix time in milliseconds. One that has passed deletes the key."},
    {CONDITIONS_PARAM},
};

const struct command key_pexpireat = {
    .name = "PEXPIREAT",
    .opcode = 0x0429,
    .flags = ZSET_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(pexpireat_params),
    .run = WRITER_ONLY(pexpireat),
    .probe = WRITER_ONLY(key_probe_request),
    .help = "Makes a key expire at a Unix time in milliseconds.",
    .example = "PEXPIREAT archive 1893456000000 NX",
};

static const struct param key_params[] = {KEY_PARAM};

static hotshelf_status persist(struct call *call)
{
    struct bytes key = call->request->args[KEY].text;
    hotshelf_status status = key_prepare_write(call, key, WRITE_KEY);
    struct zset zset;
    zset_open(&zset, call, key);
    reply_integer(call->reply, zset.expires_ms != UNSET);
    if (status || zset.expires_ms == UNSET)
        return status;
    return writer_emit(call, HEAP_DELETE, &key_expiry_set, &(struct key_expiry_set){key, UNSET});
}

const struct command key_persist = {
    .name = "PERSIST",
    .opcode = 0x042a,
    .flags = ZSET_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(key_params),
    .run = WRITER_ONLY(persist),
    .probe = WRITER_ONLY(key_probe_request),
    .help = "Takes away a key's expiry. Replies 1 if it had one.",
    .example = "PERSIST archive",
};

static hotshelf_status time_to_live(struct call *call)
{
    const struct command *command = call->request->command;
    struct zset zset;
    zset_open(&zset, call, call->request->args[KEY].text);
    bool is_from_now = command == &key_ttl || command == &key_pttl;
    int64_t left = zset.expires_ms - (is_from_now ? call->now_ms : 0);
    if (command == &key_ttl || command == &key_expiretime)
        left = left / SECOND_MS + (left % SECOND_MS >= SECOND_MS / 2);
    reply_integer(call->reply, zset.count == 0 ? -2 : zset.expires_ms == UNSET ? -1 : left);
    return HOTSHELF_OK;
}

const struct command key_ttl = {
    .name = "TTL",
    .opcode = 0x042b,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(key_params),
    .run = time_to_live,
    .probe = key_probe_request,
    .help = "Replies the seconds that a key has left; -1 for ever, -2 if it is gone.",
    .example = "TTL archive",
};

const struct command key_pttl = {
    .name = "PTTL",
    .opcode = 0x042c,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(key_params),
    .run = time_to_live,
    .probe = key_probe_request,
    .help = "The same as TTL, in milliseconds.",
    .example = "PTTL archive",
};

const struct command key_expiretime = {
    .name = "EXPIRETIME",
    .opcode = 0x042f,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(key_params),
    .run = time_to_live,
    .probe = key_probe_request,
    .help = "Replies the Unix time in seconds at which a key expires; -1 for never, -2 if it is "
            "gone.",
    .example = "EXPIRETIME archive",
};

const struct command key_pexpiretime = {
    .name = "PEXPIRETIME",
    .opcode = 0x0430,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(key_params),
    .run = time_to_live,
    .probe = key_probe_request,
    .help = "The same as EXPIRETIME, in milliseconds.",
    .example = "PEXPIRETIME archive",
};
