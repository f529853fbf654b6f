/* The commands that name members: ZADD, ZINCRBY, ZREM, ZSCORE, ZMSCORE, ZRANK and ZREVRANK. */
#include "engine/command/fixed_binder.h"
#include "engine/domains/zset/commands/zset_handlers.h"

#include <math.h>

#define MEMBER_NAME ZSET_NAME("member"), .help = "A member's name."

struct add_options {
    bool only_new, only_known, only_greater, only_less, increment;
};

enum outcome { SKIPPED, UNCHANGED, UPDATED, ADDED };

/* Gives a member `*score`, or adds that to it, leaving the result there. */
static hotshelf_status put(struct call *call, struct add_options when, struct bytes name,
                           double *score, enum outcome *outcome)
{
    *outcome = SKIPPED;
    struct zset zset;
    hotshelf_status status = key_open_for_write(call, &zset);
    int64_t sort_key;
    bool known = zset_find(&zset, name, &sort_key, NULL);
    if (status || (known ? when.only_new : when.only_known))
        return status;
    if (known) {
        double before = zset_score(sort_key);
        *score += when.increment ? before : 0;
        if (isnan(*score))
            return REFUSE(call, HOTSHELF_ERR, "resulting score is not a number (NaN)");
        if ((when.only_greater && *score <= before) || (when.only_less && *score >= before))
            return HOTSHELF_OK;
        *outcome = UNCHANGED;
        if (*score == before)
            return HOTSHELF_OK;
    }
    *outcome = known ? UPDATED : ADDED;
    return writer_emit(
        call, HEAP_GROW, &zset_scored,
        &(struct zset_scored){call->request->args[KEY].text, name, zset_bits(*score)});
}

static hotshelf_status increment(struct call *call, struct add_options when, struct bytes name,
                                 double score)
{
    enum outcome outcome;
    hotshelf_status status = put(call, when, name, &score, &outcome);
    if (outcome == SKIPPED)
        reply_null(call->reply);
    else
        reply_real(call->reply, score);
    return status;
}

enum { ADD_NX = 1, ADD_XX, ADD_GT, ADD_LT, ADD_CH, ADD_INCR };
enum { PAIR_SCORE, PAIR_MEMBER };

static const struct param pair_columns[] = {
    [PAIR_SCORE] = {.name = "score",
                    .type = PARAM_REAL,
                    .help = "A floating-point number; -inf and +inf are allowed."},
    [PAIR_MEMBER] = {MEMBER_NAME},
};

static const struct param add_params[] = {
    KEY_PARAM,
    [ADD_NX] = {.keyword = "NX", .help = "Only adds new members, and never updates."},
    [ADD_XX] = {.keyword = "XX", .help = "Only updates existing members, and never adds."},
    [ADD_GT] =
        {.keyword = "GT",
         .help = "Updates a member only if the new score is greater. New members are still added."},
    [ADD_LT] = {.keyword = "LT",
                .help =
                    "Updates a member only if the new score is less. New members are still added."},
    [ADD_CH] = {.keyword = "CH",
                .help = "Counts updated members in the reply, as well as added ones."},
    [ADD_INCR] =
        {.keyword = "INCR",
         .help = "Adds to the score and replies the result, as ZINCRBY does. Takes only one pair."},
    {.name = "score",
     .type = PARAM_LIST,
     .min = 1,
     COLUMNS(pair_columns),
     .help = "Up to 10,000 pairs of a score and a member."},
};

static hotshelf_status zadd(struct call *call)
{
    const struct request *request = call->request;
    struct add_options when = {.only_new = request_has(request, ADD_NX),
                               .only_known = request_has(request, ADD_XX),
                               .only_greater = request_has(request, ADD_GT),
                               .only_less = request_has(request, ADD_LT),
                               .increment = request_has(request, ADD_INCR)};
    if (when.only_new && when.only_known)
        return REFUSE(call, HOTSHELF_ERR, "XX and NX options at the same time are not compatible");
    if (when.only_new + when.only_greater + when.only_less > 1)
        return REFUSE(call, HOTSHELF_ERR,
                      "GT, LT, and/or NX options at the same time are not compatible");
    if (when.increment && request->item_count > 1)
        return REFUSE(call, HOTSHELF_ERR, "INCR option supports a single increment-element pair");
    if (when.increment)
        return increment(call, when, request_item(request, 0, PAIR_MEMBER).text,
                         request_item(request, 0, PAIR_SCORE).real);

    int64_t counted = 0;
    for (size_t i = 0; i < request->item_count; i++) {
        reply_pace(call->reply, i);
        double score = request_item(request, i, PAIR_SCORE).real;
        enum outcome outcome;
        hotshelf_status status =
            put(call, when, request_item(request, i, PAIR_MEMBER).text, &score, &outcome);
        if (status)
            return status;
        counted += outcome == ADDED || (outcome == UPDATED && request_has(request, ADD_CH));
    }
    reply_integer(call->reply, counted);
    return HOTSHELF_OK;
}

static void probe_zadd(struct probe *probe, struct view *view, const struct root *root)
{
    key_probe(probe, view, root, probe->request->args[KEY].text,
              request_item(probe->request, 0, PAIR_MEMBER).text);
}

const struct command zset_add = {
    .name = "ZADD",
    .opcode = 0x0401,
    .flags = ZSET_WRITE | COMMAND_MANY,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(add_params),
    .run = WRITER_ONLY(zadd),
    .probe = WRITER_ONLY(probe_zadd),
    .help = "Adds members to a sorted set, or changes their scores.",
    .example = "ZADD scores 10 ann 20 bob 30 cat 40 dan 50 eve",
};

enum { INCRBY_INCREMENT = 1, INCRBY_MEMBER };

static const struct param incrby_params[] = {
    KEY_PARAM,
    [INCRBY_INCREMENT] =
        {.name = "increment",
         .type = PARAM_REAL,
         .help = "The number to add, which may be negative. A new member starts from 0."},
    [INCRBY_MEMBER] = {MEMBER_NAME},
};

FIXED_BINDER(incrby_params);

static hotshelf_status zincrby(struct call *call)
{
    const union arg *args = call->request->args;
    return increment(call, (struct add_options){.increment = true}, args[INCRBY_MEMBER].text,
                     args[INCRBY_INCREMENT].real);
}

static void probe_zincrby(struct probe *probe, struct view *view, const struct root *root)
{
    key_probe(probe, view, root, probe->request->args[KEY].text,
              probe->request->args[INCRBY_MEMBER].text);
}

const struct command zset_incrby = {
    .name = "ZINCRBY",
    .opcode = 0x0402,
    .flags = ZSET_WRITE,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS_WITH_BINDER(incrby_params),
    .run = WRITER_ONLY(zincrby),
    .probe = WRITER_ONLY(probe_zincrby),
    .help = "Adds to a member's score, and replies the result.",
    .example = "ZINCRBY scores 5 ann",
};

static const struct param member_column[] = {
    {MEMBER_NAME},
};

static const struct param members_params[] = {
    KEY_PARAM,
    {.name = "member",
     .type = PARAM_LIST,
     .min = 1,
     COLUMNS(member_column),
     .help = "Up to 10,000 members."},
};

static hotshelf_status zrem(struct call *call)
{
    const struct request *request = call->request;
    int64_t removed = 0;
    hotshelf_status status = HOTSHELF_OK;
    for (size_t i = 0; i < request->item_count && !status; i++) {
        reply_pace(call->reply, i);
        struct zset_removed fact = {request->args[KEY].text, request_item(request, i, 0).text};
        struct zset zset;
        status = key_open_for_write(call, &zset);
        if (!status && zset_find(&zset, fact.member, &(int64_t){0}, NULL)) {
            status = writer_emit(call, HEAP_DELETE, &zset_removed, &fact);
            removed++;
        }
    }
    reply_integer(call->reply, removed);
    return status;
}

static void probe_first(struct probe *probe, struct view *view, const struct root *root)
{
    probe->wants_rank = true; /* which brings in the way to its leaf */
    key_probe(probe, view, root, probe->request->args[KEY].text,
              request_item(probe->request, 0, 0).text);
}

const struct command zset_rem = {
    .name = "ZREM",
    .opcode = 0x0405,
    .flags = ZSET_WRITE | COMMAND_MANY,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(members_params),
    .run = WRITER_ONLY(zrem),
    .probe = WRITER_ONLY(probe_first),
    .help = "Removes members, and replies how many there were.",
    .example = "ZREM scores eve",
};

static void reply_score(struct call *call, const struct zset *zset, struct bytes name)
{
    int64_t sort_key;
    if (zset_find(zset, name, &sort_key, NULL))
        reply_real(call->reply, zset_score(sort_key));
    else
        reply_null(call->reply);
}

static hotshelf_status zmscore(struct call *call)
{
    struct zset zset;
    zset_open(&zset, call, call->request->args[KEY].text);
    reply_list(call->reply, call->request->item_count);
    for (size_t i = 0; i < call->request->item_count && reply_pace(call->reply, i); i++)
        reply_score(call, &zset, request_item(call->request, i, 0).text);
    return HOTSHELF_OK;
}

const struct command zset_mscore = {
    .name = "ZMSCORE",
    .opcode = 0x0407,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(members_params),
    .run = zmscore,
    .probe = key_probe_request,
    .help = "Replies several members' scores.",
    .example = "ZMSCORE scores ann bob",
};

enum { MEMBER = 1, RANK_WITHSCORE };

static const struct param score_params[] = {
    KEY_PARAM,
    [MEMBER] = {MEMBER_NAME},
};

FIXED_BINDER(score_params);

static hotshelf_status zscore(struct call *call)
{
    struct zset zset;
    zset_open(&zset, call, call->request->args[KEY].text);
    reply_score(call, &zset, call->request->args[MEMBER].text);
    return HOTSHELF_OK;
}

static void probe_member(struct probe *probe, struct view *view, const struct root *root)
{
    probe->wants_rank = probe->request->command != &zset_score_of;
    key_probe(probe, view, root, probe->request->args[KEY].text, probe->request->args[MEMBER].text);
}

const struct command zset_score_of = {
    .name = "ZSCORE",
    .opcode = 0x0406,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS_WITH_BINDER(score_params),
    .run = zscore,
    .probe = probe_member,
    .help = "Replies a member's score.",
    .example = "ZSCORE scores ann",
};

static const struct param rank_params[] = {
    KEY_PARAM,
    [MEMBER] = {MEMBER_NAME},
    [RANK_WITHSCORE] = {.keyword = "WITHSCORE",
                        .once = true,
                        .help = "Replies the member's score too."},
};

FIXED_BINDER(rank_params);

static hotshelf_status zrank(struct call *call)
{
    const struct request *request = call->request;
    bool with_score = request_has(request, RANK_WITHSCORE);
    struct zset zset;
    zset_open(&zset, call, request->args[KEY].text);
    int64_t sort_key;
    uint32_t rank;
    if (!zset_find(&zset, request->args[MEMBER].text, &sort_key, &rank)) {
        (with_score ? reply_null_list : reply_null)(call->reply);
        return HOTSHELF_OK;
    }
    if (with_score)
        reply_list(call->reply, 2);
    reply_integer(call->reply, request->command == &zset_rank ? rank : zset.count - 1 - rank);
    if (with_score)
        reply_real(call->reply, zset_score(sort_key));
    return HOTSHELF_OK;
}

const struct command zset_rank = {
    .name = "ZRANK",
    .opcode = 0x0408,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS_WITH_BINDER(rank_params),
    .run = zrank,
    .probe = probe_member,
    .help = "Replies a member's rank from the lowest score, counting from 0.",
    .example = "ZRANK scores ann",
};

const struct command zset_revrank = {
    .name = "ZREVRANK",
    .opcode = 0x0403,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS_WITH_BINDER(rank_params),
    .run = zrank,
    .probe = probe_member,
    .help = "Replies a member's rank from the highest score, counting from 0.",
    .example = "ZREVRANK scores ann WITHSCORE",
};
