/* SCAN, KEYS and ZSCAN. */
#include "engine/core/shard.h"
#include "engine/domains/zset/commands/zset_handlers.h"
#include "engine/values/glob.h"
#include "engine/values/real.h"

/* Redis replies a set of this many members in one call, and programs rely on that. */
#define WHOLE_SET_MAX 128

#define SCAN_WORK_MAX MIB /* in one call, whatever COUNT says */
#define RECORD_WORK 100
#define YIELD_WORK (PACER_STRIDE * RECORD_WORK)

struct scan_state {
    struct call *call;
    const struct zset *zset; /* null for a scan of keys */
    bool omits_scores;
    struct bytes pattern;
    size_t seen, work, replied;
    size_t yielded_at; /* of `work` */
};

enum { CURSOR, MATCH, COUNT, TYPE }; /* of SCAN; ZSCAN's come one later */
enum { NOSCORES = COUNT + 2 };

static bool is_wanted(struct scan_state *scan, struct bytes name)
{
    if (scan->work - scan->yielded_at >= YIELD_WORK) {
        if (!reply_yield(scan->call->reply))
            return false;
        scan->yielded_at = scan->work;
    }
    scan->seen++;
    scan->work += RECORD_WORK;
    return !scan->pattern.data || glob_matches(scan->pattern, name, &scan->work);
}

static void reply_member(struct scan_state *scan, struct bytes name, int64_t sort_key)
{
    reply_text(scan->call->reply, name);
    scan->replied++;
    if (scan->omits_scores)
        return;
    struct number_text score = real_text(zset_score(sort_key));
    reply_text(scan->call->reply, (struct bytes){score.text, score.size});
    scan->replied++;
}

static void visit_member(shm_ref record, void *context)
{
    struct scan_state *scan = context;
    struct name_copy copy;
    struct bytes name = text_fetch_name(scan->call->view, record,
                                        scan->zset->large->ranking.members.name_offset, &copy);
    int64_t sort_key;
    if (is_wanted(scan, name) && zset_find(scan->zset, name, &sort_key, NULL))
        reply_member(scan, name, sort_key);
}

static void visit_key(shm_ref record, void *context)
{
    struct scan_state *scan = context;
    struct call *call = scan->call;
    struct name_copy name_copy;
    struct zset_key copy;
    const struct zset_key *key = view_fetch(call->view, record, sizeof copy, &copy);
    struct bytes name = text_fetch_name(call->view, record, sizeof copy, &name_copy);
    if (is_wanted(scan, name) && key->expires_ms > call->now_ms &&
        shard_shows(call->view, call->root, name)) {
        reply_text(call->reply, name);
        scan->replied++;
    }
}

static void reply_whole_set(struct scan_state *scan)
{
    struct zset_cursor cursor;
    zset_walk(&cursor, scan->zset, 0, scan->zset->count, false);
    int64_t sort_key;
    for (struct bytes name; zset_next(&cursor, &sort_key, &name);)
        if (is_wanted(scan, name))
            reply_member(scan, name, sort_key);
}

/*
 * `args` begin at the cursor. With a null `index`, one call replies the whole set, if there is one.
 */
static hotshelf_status run(struct scan_state *scan, const union arg *args,
                           const struct index *index)
{
    struct call *call = scan->call;
    int64_t given;
    if (!value_integer(args[CURSOR].any, &given))
        return REFUSE(call, HOTSHELF_ERR, "invalid cursor");
    if (args[COUNT].number < 1)
        return REFUSE(call, HOTSHELF_ERR, "syntax error");
    scan->pattern = args[MATCH].text;
    size_t start = call->reply->out->size;
    uint32_t cursor = index ? (uint32_t)given : 0;
    if (!index && scan->zset)
        reply_whole_set(scan);
    while (index &&
           (cursor = index_scan(call->view, index, cursor, scan->zset ? visit_member : visit_key,
                                scan)) &&
           scan->seen < (uint64_t)args[COUNT].number && scan->work < SCAN_WORK_MAX &&
           !call->view->lapped && !call->reply->out->failed)
        continue;
    size_t head = call->reply->out->size;
    reply_list(call->reply, 2);
    reply_word(call->reply, decimal_text((hotshelf_decimal){cursor, 0}).text);
    reply_list(call->reply, scan->replied);
    reply_move_back(call->reply, head, start);
    return HOTSHELF_OK;
}

#define CURSOR_PARAM                                                                               \
    ZSET_ANY("cursor"),                                                                            \
        .help = "0 to start, then the cursor of the last reply, until that is 0 again."
#define MATCH_OPTION                                                                               \
    .keyword = "MATCH", ZSET_NAME("pattern"),                                                      \
    .help = "Replies only the names that match this glob pattern, with *, ? and [...].",           \
    .if_omitted = "all names"
#define COUNT_OPTION                                                                               \
    .keyword = "COUNT", ZSET_INTEGER("count"), .fallback = 10,                                     \
    .help = "About how many names to look at in this call.", .if_omitted = "10"

static const struct param keys_params[] = {
    [CURSOR] = {CURSOR_PARAM},
    [MATCH] = {MATCH_OPTION},
    [COUNT] = {COUNT_OPTION},
    [TYPE] = {.keyword = "TYPE",
              ZSET_NAME("type"),
              .help = "Replies only keys of this type. Every key is a zset.",
              .if_omitted = "all keys"},
};

static hotshelf_status scan_keys(struct call *call)
{
    const union arg *args = call->request->args;
    bool wants_sets = !args[TYPE].text.data || is_word(args[TYPE].text, "zset");
    return run(&(struct scan_state){call}, args, wants_sets ? &call->root->zsets : NULL);
}

const struct command key_scan = {
    .name = "SCAN",
    .opcode = 0x042d,
    .flags = ZSET_READ,
    .route = ROUTE_LOCAL,
    PARAMS(keys_params),
    .run = scan_keys,
    .help = "Replies a cursor and some keys. Start and end at cursor 0.",
    .example = "SCAN 0 COUNT 100",
};

static hotshelf_status list_keys(struct call *call)
{
    struct scan_state scan = {call, .pattern = call->request->args[0].text};
    size_t start = call->reply->out->size;
    uint32_t cursor = 0;
    do
        cursor = index_scan(call->view, &call->root->zsets, cursor, visit_key, &scan);
    while (cursor && !call->view->lapped && !call->reply->out->failed);
    reply_list_at(call->reply, start, scan.replied);
    return HOTSHELF_OK;
}

static const struct param pattern_params[] = {
    {ZSET_NAME("pattern"), .help = "A glob pattern, with *, ? and [...]."},
};

const struct command key_keys = {
    .name = "KEYS",
    .opcode = 0x042e,
    .flags = ZSET_READ,
    .route = ROUTE_LOCAL,
    PARAMS(pattern_params),
    .run = list_keys,
    .help = "Replies all the keys that match a pattern, in no order.",
    .example = "KEYS rank:*",
};

static const struct param members_params[] = {
    KEY_PARAM,
    [CURSOR + 1] = {CURSOR_PARAM},
    [MATCH + 1] = {MATCH_OPTION},
    [COUNT + 1] = {COUNT_OPTION},
    [NOSCORES] = {.keyword = "NOSCORES", .help = "Replies only the members' names."},
};

static hotshelf_status scan_members(struct call *call)
{
    struct zset zset;
    zset_open(&zset, call, call->request->args[KEY].text);
    bool in_steps = zset.large && zset.count > WHOLE_SET_MAX;
    return run(&(struct scan_state){call, &zset, request_has(call->request, NOSCORES)},
               call->request->args + 1, in_steps ? &zset.large->ranking.members : NULL);
}

const struct command zset_scan = {
    .name = "ZSCAN",
    .opcode = 0x0412,
    .flags = ZSET_READ,
    .route = ROUTE_KEYED,
    .keys = {.first = 1, .last = 1},
    PARAMS(members_params),
    .run = scan_members,
    .probe = key_probe_request,
    .help = "Replies a cursor and some members with their scores.",
    .example = "ZSCAN scores 0 COUNT 100",
};
