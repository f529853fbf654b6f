/* Sorted sets, with Redis 7.2's replies and errors. */
#include "engine/writer.h"
#include "engine/zset/zset.h"

#include <math.h>

enum { KEY }; /* every command's first parameter */

#define KEY_PARAM [KEY] = {.name = "key", .type = PARAM_TEXT, .max = SHM_NAME_MAX}
#define MEMBER_PARAM .name = "member", .type = PARAM_TEXT, .max = SHM_NAME_MAX
#define RANK_PARAM(title) .name = (title), .type = PARAM_INTEGER, .min = INT64_MIN, .max = INT64_MAX

struct conditions {
    bool only_new, only_known, only_greater, only_less, increment;
};

enum outcome { SKIPPED, UNCHANGED, UPDATED, ADDED };

/* Gives a member `*score`, or adds that to it, leaving the result there. */
static hotshelf_status put(struct call *call, struct conditions when, struct bytes name,
                           double *score, enum outcome *outcome)
{
    struct bytes key = call->request->args[KEY].text;
    const struct zset *zset = zset_find(call->view, call->root, key, NULL);
    struct ranking_member member;
    bool known = zset && ranking_find(call->view, &zset->ranking, name, &member);
    *outcome = SKIPPED;
    if (known ? when.only_new : when.only_known)
        return HOTSHELF_OK;
    if (known) {
        double before = zset_score(member.key.score);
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
    return writer_emit(call, HEAP_GROW, &zset_scored,
                       &(struct zset_scored){key, name, zset_bits(*score)});
}

static hotshelf_status increment(struct call *call, struct conditions when, struct bytes name,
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

static void probe_member(struct probe *probe, struct view *view, const struct root *root,
                         struct bytes name,
                         int64_t (*aim)(const struct probe *probe, const int64_t *key))
{
    const struct zset *zset = zset_find(view, root, probe->request->args[KEY].text, NULL);
    if (zset)
        ranking_probe(probe, view, &zset->ranking, name, aim);
}

enum { ADD_NX = 1, ADD_XX, ADD_GT, ADD_LT, ADD_CH, ADD_INCR };
enum { PAIR_SCORE, PAIR_MEMBER };

static const struct param pair_columns[] = {
    [PAIR_SCORE] = {.name = "score", .type = PARAM_REAL},
    [PAIR_MEMBER] = {MEMBER_PARAM},
};

static const struct param add_params[] = {
    KEY_PARAM,
    [ADD_NX] = {"NX"},
    [ADD_XX] = {"XX"},
    [ADD_GT] = {"GT"},
    [ADD_LT] = {"LT"},
    [ADD_CH] = {"CH"},
    [ADD_INCR] = {"INCR"},
    {.name = "score", .type = PARAM_LIST, .min = 1, COLUMNS(pair_columns)},
};

static hotshelf_status zadd(struct call *call)
{
    const struct request *request = call->request;
    struct conditions when = {request_has(request, ADD_NX), request_has(request, ADD_XX),
                              request_has(request, ADD_GT), request_has(request, ADD_LT),
                              request_has(request, ADD_INCR)};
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

static int64_t aim_at(double score, const int64_t *key_to_add)
{
    return zset_flip(zset_bits(score + (key_to_add ? zset_score(*key_to_add) : 0)));
}

static int64_t aim_zadd(const struct probe *probe, const int64_t *key)
{
    return aim_at(request_item(probe->request, 0, PAIR_SCORE).real,
                  request_has(probe->request, ADD_INCR) ? key : NULL);
}

static void prefetch_zadd(struct probe *probe, struct view *view, const struct root *root)
{
    probe_member(probe, view, root, request_item(probe->request, 0, PAIR_MEMBER).text, aim_zadd);
}

enum { INCRBY_INCREMENT = 1, INCRBY_MEMBER };

static const struct param incrby_params[] = {
    KEY_PARAM,
    [INCRBY_INCREMENT] = {.name = "increment", .type = PARAM_REAL},
    [INCRBY_MEMBER] = {MEMBER_PARAM},
};

static hotshelf_status zincrby(struct call *call)
{
    const union arg *args = call->request->args;
    return increment(call, (struct conditions){.increment = true}, args[INCRBY_MEMBER].text,
                     args[INCRBY_INCREMENT].real);
}

static int64_t aim_zincrby(const struct probe *probe, const int64_t *key)
{
    return aim_at(probe->request->args[INCRBY_INCREMENT].real, key);
}

static void prefetch_zincrby(struct probe *probe, struct view *view, const struct root *root)
{
    probe_member(probe, view, root, probe->request->args[INCRBY_MEMBER].text, aim_zincrby);
}

enum { RANK_MEMBER = 1, RANK_WITHSCORE };

static const struct param rank_params[] = {
    KEY_PARAM,
    [RANK_MEMBER] = {MEMBER_PARAM},
    [RANK_WITHSCORE] = {"WITHSCORE"},
};

static hotshelf_status zrevrank(struct call *call)
{
    const union arg *args = call->request->args;
    bool with_score = request_has(call->request, RANK_WITHSCORE);
    struct zset copy;
    const struct zset *zset = zset_find(call->view, call->root, args[KEY].text, &copy);
    struct ranking_member member;
    if (!zset || !ranking_find(call->view, &zset->ranking, args[RANK_MEMBER].text, &member)) {
        (with_score ? reply_null_list : reply_null)(call->reply);
        return HOTSHELF_OK;
    }
    if (with_score)
        reply_list(call->reply, 2);
    reply_integer(call->reply, zset->ranking.order.count - 1 -
                                   ranking_rank(call->view, &zset->ranking, &member));
    if (with_score)
        reply_real(call->reply, zset_score(member.key.score));
    return HOTSHELF_OK;
}

static void prefetch_rank(struct probe *probe, struct view *view, const struct root *root)
{
    probe_member(probe, view, root, probe->request->args[RANK_MEMBER].text, NULL);
}

enum { RANGE_START = 1, RANGE_STOP, RANGE_WITHSCORES };

static const struct param range_params[] = {
    KEY_PARAM,
    [RANGE_START] = {RANK_PARAM("start")},
    [RANGE_STOP] = {RANK_PARAM("stop")},
    [RANGE_WITHSCORES] = {"WITHSCORES"},
};

static hotshelf_status zrevrange(struct call *call)
{
    const union arg *args = call->request->args;
    struct reply *reply = call->reply;
    struct zset copy;
    const struct zset *zset = zset_find(call->view, call->root, args[KEY].text, &copy);
    int64_t total = zset ? zset->ranking.order.count : 0;
    int64_t start = args[RANGE_START].number;
    int64_t stop = args[RANGE_STOP].number;
    start = start < 0 ? MAX(start + total, 0) : start;
    stop = stop < 0 ? stop + total : MIN(stop, total - 1);
    if (!zset || start > stop) {
        reply_list(reply, 0);
        return HOTSHELF_OK;
    }

    uint32_t count = (uint32_t)(stop - start + 1);
    bool with_scores = request_has(call->request, RANGE_WITHSCORES);
    reply_list(reply, (size_t)count * (with_scores && reply->format->flat_pairs ? 2 : 1));
    struct ranking_cursor cursor;
    ranking_open(&cursor, call->view, &zset->ranking, (uint32_t)start, count, true);
    int64_t key;
    for (struct bytes name; ranking_next(&cursor, &key, &name);) {
        if (with_scores && !reply->format->flat_pairs)
            reply_list(reply, 2);
        reply_text(reply, name);
        if (with_scores)
            reply_real(reply, zset_score(key));
    }
    return HOTSHELF_OK;
}

static const struct command *const commands[] = {
    &(const struct command){"ZADD", 0x0401, COMMAND_WRITE | COMMAND_MANY | COMMAND_REDIS,
                            PARAMS(add_params), zadd, prefetch_zadd,
                            "Adds members to a sorted set, or changes their scores."},
    &(const struct command){"ZINCRBY", 0x0402, COMMAND_WRITE | COMMAND_REDIS, PARAMS(incrby_params),
                            zincrby, prefetch_zincrby,
                            "Adds to a member's score, and replies the result."},
    &(const struct command){"ZREVRANK", 0x0403, COMMAND_READ | COMMAND_REDIS, PARAMS(rank_params),
                            zrevrank, prefetch_rank,
                            "Replies a member's rank from the highest score, counting from 0."},
    &(const struct command){"ZREVRANGE", 0x0404, COMMAND_READ | COMMAND_REDIS, PARAMS(range_params),
                            zrevrange,
                            .help = "Replies the members between two ranks, highest score first."},
};

static const struct fact_type *const facts[] = {&zset_scored};

const struct domain zset_domain = {COMMANDS("sorted-set", commands), FACTS(facts), zset_init,
                                   zset_check};
