/*
 * What a command is: one row, which names its opcode, its parameters and its handler. The row
 * drives both codecs, COMMAND, the command line and the reference page.
 */
#pragma once

#include "engine/core/call.h"

struct future;
struct key_places;
struct lookups;
struct row_scan;
struct tenant;

#define PARAMS_MAX 21
#define LIST_ITEMS_MAX 10000

enum param_type {
    PARAM_FLAG,        /* a keyword alone; its number is 1 if given */
    PARAM_NAME,        /* 1 to 512 bytes */
    PARAM_TEXT,        /* 0 to `max` bytes */
    PARAM_IDENTIFIER,  /* a name made of letters, digits and `_` */
    PARAM_IDENTIFIERS, /* several, with commas between */
    PARAM_CHOICE,      /* one of `choices`; its number is the position there */
    PARAM_INTEGER,     /* from `min` to `max` */
    PARAM_TIME,
    PARAM_DURATION, /* at least `min` milliseconds */
    PARAM_DECIMAL,
    PARAM_REAL,
    PARAM_ANY,     /* left as it came, for a handler that has to read it by its other arguments */
    PARAM_COUNTED, /* a keyword, a count, and so many of its one column; see request_counted() */
    PARAM_CLAUSE,  /* a keyword with two `columns`, which may come many times; see request_clause()
                    */
    PARAM_LIST,    /* the rest of the request, as items of `width` `columns`; `min` items or more */
};

/* Parameters without a keyword come first, in order, except that a list is last. */
struct param {
    const char *keyword;
    const char *name; /* of the value, in messages and usage */
    enum param_type type;
    bool required; /* for a keyword; those without one always are */
    bool follows;  /* it is a further value of the keyword before it, or an option of a clause */
    bool once;     /* it may not be repeated, even where Redis lets others be */
    bool or_dash;  /* a time may be `-`, whose number is UNSET */
    const char *or_word; /* an integer may be this keyword, whose number is zero */
    int64_t fallback;    /* the number when not given */
    int64_t min, max;
    const char *const *choices; /* ends with null */
    const struct param *columns;
    size_t width;
    const char *syntax;     /* for usage, of a list that the handler reads for itself */
    bool is_money;          /* an integer in minor units, as its errors then say */
    const char *help;       /* what the argument means */
    const char *if_omitted; /* the default, in words; every optional argument but a flag has one */
};

static inline bool param_is_required(const struct param *param)
{
    if (param->type == PARAM_LIST)
        return param->min > 0 || param->required;
    return param->keyword ? param->required : !param->follows;
}

#define COLUMNS(array) .columns = (array), .width = COUNT_OF(array)

/* An argument, checked and converted. Text that was not given has a null `data`. */
union arg {
    int64_t number;
    double real;
    hotshelf_decimal decimal;
    struct bytes text;
    const hotshelf_value *any;
};

/*
 * How a handler has its request run again later. It fills this in, and returns command_wait(). The
 * host delays the session's later requests meanwhile, and may run the handler again early.
 */
struct wait {
    bool wanted;
    bool resumed;      /* set by the host: this request has waited before */
    bool takes_slices; /* set by the host: it can gather a reply that is made over several runs */
    int64_t most_ms;   /* from the first run, after which it may wait no more; or UNSET */
    /* Asked as batches are published. If null, each of them ends the wait. */
    bool (*is_over)(const struct wait *wait, struct view *view);
    uint64_t subject, seen; /* for `is_over` */
    bool for_futures;       /* instead of that; see future.h */
    struct future *future;
    /* A blocking pop. Unless it is `for_futures` too, only a change of its keys ends the wait. */
    bool for_keys;
    struct key_places *places; /* in their lines; see watched_keys.h */
};

/* An `is_over` for a request that looks for itself after each batch, and can begin again. */
static inline bool wait_is_always_over(const struct wait *wait, struct view *view)
{
    (void)wait;
    (void)view;
    return true;
}

/* Whether a write may have changed something. One that waits for other work has been undone. */
static inline bool wait_has_begun(const struct wait *wait)
{
    return wait->resumed && !wait->for_keys && (!wait->for_futures || wait->future);
}

/* A request borrows its text, and its list, from whoever decoded it. */
struct request {
    const struct command *command;
    uint32_t given; /* a bit for each parameter */
    uint32_t item_count;
    const hotshelf_value *items;
    struct wait *wait;             /* null where it cannot wait, as in an EXEC */
    const struct tenant *tenant;   /* who asks; null where there are no tenants */
    const struct lookups *lookups; /* what its probe has found, or null */
    union arg args[PARAMS_MAX];
};

static inline bool request_has(const struct request *request, size_t param)
{
    return request->given >> param & 1;
}

union arg request_item(const struct request *request, size_t item, size_t column);

/* The same for a whole item of a list of `width` columns, whose numbers have been converted. */
static inline const hotshelf_value *request_columns(const struct request *request, size_t item,
                                                    size_t width)
{
    return &request->items[item * width];
}

/* The values of a PARAM_COUNTED that was given, whose numbers have been converted. */
static inline hotshelf_items request_counted(const struct request *request, size_t param)
{
    const hotshelf_value *count = request->args[param].any;
    return (hotshelf_items){count + 1, (size_t)count->integer};
}

#define CLAUSE_MARK 0x100

/* A command's clauses are its items. This gives the parameter that one is of. */
static inline size_t request_clause(const struct request *request, size_t item)
{
    return (size_t)request->items[item * 3].integer % CLAUSE_MARK;
}

/* Whether the command's flag that `follows` was given after that clause. */
static inline bool request_clause_is_marked(const struct request *request, size_t item)
{
    return request->items[item * 3].integer & CLAUSE_MARK;
}

/* For a handler that reads a list for itself: checks one value as the binding of a column would. */
hotshelf_status request_bind_item(const struct request *request, const struct param *column,
                                  size_t item, union arg *arg, struct refusal *refusal);

/* Reads a value as a Redis command reads a whole number, or a score. */
bool value_integer(const hotshelf_value *value, int64_t *number);
bool value_real(const hotshelf_value *value, double *number);

/* Whether it is this keyword, in any letter case. */
bool value_is_word(const hotshelf_value *value, const char *word);

static inline hotshelf_status command_wait(struct call *call)
{
    call->request->wait->wanted = true;
    return REFUSE(call, HOTSHELF_TRYAGAIN, "the request has to wait");
}

enum command_flag {
    COMMAND_READ = 1 << 0,       /* a function of a view, which may run in any process */
    COMMAND_WRITE = 1 << 1,      /* decides on the writer's thread, and may emit facts */
    COMMAND_CONNECTION = 1 << 2, /* about the connection or the server; net has the handler */
    COMMAND_TIMED = 1 << 3,      /* a read that depends on the time */
    COMMAND_MANY = 1 << 4,       /* with several items, it runs in a savepoint: all or nothing */
    COMMAND_REDIS = 1 << 5,      /* words its errors as Redis does */
    COMMAND_UNQUEUED = 1 << 6,   /* runs at once, even after MULTI */
    COMMAND_SAVEPOINT = 1 << 7,  /* it always runs in a savepoint, as it emits several facts */
    COMMAND_FREES_DISK = 1 << 8, /* a write of one fact, which is admitted on a full disk too */

    /* With tenants, a command needs the right to read or write its domain, unless: see rights.h. */
    COMMAND_OPEN = 1 << 9,      /* it may come before AUTH */
    COMMAND_ADMIN = 1 << 10,    /* it is for administrators */
    COMMAND_CHECKOUT = 1 << 11, /* it is part of checkout */
    COMMAND_TOPIC = 1 << 12,    /* it also reads the domain whose topic is its first argument */

    COMMAND_STOREFRONT = 1 << 13, /* a read that the right `storefront` allows */
    COMMAND_BLOCKS = 1 << 14,   /* a pop that may wait, and never runs for a client that has gone */
    COMMAND_NO_MULTI = 1 << 15, /* it cannot be queued, and spoils the transaction that tries */
};

/*
 * Which data a command is about, and so which shard runs it: see request_keys.h. Choose ROUTE_KEYED
 * if an argument names a user, a board or a set.
 */
enum command_route {
    ROUTE_KEYED = 1, /* on the shard that has its keys */
    ROUTE_CATALOG,   /* it is about definitions, of which every shard has a copy */
    ROUTE_LOCAL,     /* it is about the node that it is sent to, or all the data there */
    ROUTE_BROADCAST, /* every shard runs it, whichever is asked */
};

/* Which arguments of a keyed command are keys. As in Redis, the command's name is position 0. */
struct key_positions {
    int8_t first;      /* zero if there are none but those of `count_at` */
    int8_t last;       /* -1 for the last argument, -2 for the one before */
    int8_t count_at;   /* if not zero, this argument is a count of further keys, which follow it */
    const char *after; /* optional: a keyword, which is then position 0 in place of the name */
};

struct probe;

struct command {
    const char *name;
    uint16_t opcode; /* the group in the high byte; never reused or changed */
    uint16_t flags;
    bool is_audited;   /* the server logs who runs it, as it does an administrator's: see audit.h */
    bool is_emergency; /* a catalog write that each shard runs itself, if the catalog's is down */
    uint32_t right;    /* optional: the one that a tenant needs, in place of its domain's */
    enum command_route route;
    struct key_positions keys;
    const struct param *params;
    size_t param_count;
    /* Optional, and only for speed: see fixed_binder.h. */
    bool (*bind)(hotshelf_value *values, size_t count, struct request *request);
    /* Replies and returns HOTSHELF_OK, or returns REFUSE(); what it had replied is then dropped. */
    hotshelf_status (*run)(struct call *call);
    /* Optional: starts a probe for what `run` will look up. See probe.h. */
    void (*probe)(struct probe *probe, struct view *view, const struct root *root);
    const char *help;    /* what it does and replies */
    const char *example; /* a whole command, as it would be typed */
};

static inline bool command_is_audited(const struct command *command)
{
    return command->is_audited ||
           (command->flags & (COMMAND_ADMIN | COMMAND_READ)) == COMMAND_ADMIN;
}

static inline bool command_is_for_all_shards(const struct command *command)
{
    return command->flags & COMMAND_WRITE &&
           (command->route == ROUTE_CATALOG || command->route == ROUTE_BROADCAST);
}

/*
 * For a write's `run` and `probe`. The rows are compiled a second time for libhotshelf-client,
 * which runs only reads, and there this leaves the handler out, with all that it calls.
 */
#ifdef HOTSHELF_READER
#define WRITER_ONLY(handler) (0 ? (handler) : NULL)
#else
#define WRITER_ONLY(handler) (handler)
#endif

#define PARAMS(array) .params = (array), .param_count = COUNT_OF(array)

struct command_group {
    const char *name;
    const struct command *const *commands;
    size_t count;
    /* Optional, for MIRROR.SCAN: if the scan's table is of this domain, says where its rows are. */
    void (*find_rows)(struct row_scan *scan);
};

#define COMMANDS(array) .commands = (array), .count = COUNT_OF(array)

/*
 * Checks a request's values against the command's parameters. A list is converted in place.
 *
 * No client can send a HOTSHELF_NULL. To check a template, one may stand for any argument but a
 * keyword or a count. That request cannot be run.
 */
hotshelf_status command_bind(const struct command *command, hotshelf_value *values, size_t count,
                             struct request *request, struct refusal *refusal);

/* Appends the syntax, such as "BOARD.TOP board n [OFFSET k]". */
void command_usage(const struct command *command, struct buffer *out);

/* As Redis counts it: the name included, and negative for "at least". */
int64_t command_arity(const struct command *command);

#define COMMAND_PROBES_MAX 32

/* Room for so many probes, for a caller that knows no more of them. */
struct probe_space {
    uint64_t words[COMMAND_PROBES_MAX][48];
};

/*
 * Runs the probes of up to COMMAND_PROBES_MAX requests. Each request then points to its own, until
 * it is bound again. In a view that is not the writer's, they must all be reads.
 */
void command_probe(struct view *view, struct request *const *requests, size_t count,
                   struct probe_space *space);

/* Runs the handler. A refusal replaces whatever it had replied. */
hotshelf_status command_run(struct call *call);

/*
 * The one read path, for any view in any process. `clock_ms` matters only to a COMMAND_TIMED read.
 * If the view is lapped afterwards, the reply is to be thrown away. `meters` is as in struct call.
 */
hotshelf_status command_read(struct view *view, const struct request *request, int64_t clock_ms,
                             struct reply *reply, void *meters);
