#include "engine/todo/kind.h"

#include "engine/writer.h"

const char *const kind_level_words[] = {"normal", "timed", "blocking", NULL};
static const char *const on_expire_words[] = {"expire", "close", "block", NULL};

static hotshelf_status refuse_star(struct call *call)
{
    return REFUSE(call, HOTSHELF_INVALID, "'*' stands for every kind, and cannot be one");
}

hotshelf_status kind_require(struct call *call, struct bytes name, shm_ref *ref)
{
    *ref = index_find(call->view, &call->root->kinds, name);
    if (*ref)
        return HOTSHELF_OK;
    return bytes_equal(name, BYTES("*"))
               ? refuse_star(call)
               : REFUSE(call, HOTSHELF_NOT_FOUND, "there is no kind %s", QUOTE(name));
}

struct kind_policy kind_policy_at(struct view *view, shm_ref kind, int64_t due_ms)
{
    struct kind_policy policy = {.before = kind}; /* a kind starts with its current policy */
    do {
        struct kind_policy copy;
        policy = *(const struct kind_policy *)view_fetch(view, policy.before, sizeof copy, &copy);
    } while (due_ms <= policy.since_ms && policy.before);
    return policy;
}

bool kind_blocks(struct view *view, const struct kind *kind, struct bytes action)
{
    struct text_copy copy;
    struct bytes actions = text_fetch(view, kind->blocks, &copy);
    for (struct bytes blocked; next_in_commas(&actions, &blocked);)
        if (bytes_equal(blocked, action))
            return true;
    return !kind->blocks;
}

void kind_check(struct audit *audit, shm_ref ref, void *context)
{
    (void)context;
    const struct kind *kind = text_claim(audit, ref, sizeof *kind);
    if (!kind)
        return;
    if (kind->blocks)
        text_claim(audit, kind->blocks, 0);
    for (const struct kind_policy *policy = &kind->policy; policy && policy->before;)
        policy = audit_claim(audit, policy->before, sizeof *policy);
}

struct kind_defined {
    struct bytes kind, blocks;
    int64_t level, ttl_ms, on_expire, priority, keep_ms;
};

static bool apply_defined(struct state *state, const void *data)
{
    const struct kind_defined *fact = data;
    struct heap *heap = &state->heap;
    bool added;
    struct kind *kind = index_upsert(heap, &state_edit_root(state)->kinds, fact->kind, &added);
    struct kind_policy *policy = &kind->policy;
    if (!added && (policy->on_expire != fact->on_expire || policy->keep_ms != fact->keep_ms)) {
        struct kind_policy old = *policy;
        *(struct kind_policy *)heap_alloc(heap, sizeof old, &policy->before) = old;
        policy->since_ms = state->root->time_ms;
    }
    policy->on_expire = (uint32_t)fact->on_expire;
    policy->keep_ms = fact->keep_ms;
    kind->ttl_ms = fact->ttl_ms;
    kind->priority = (int32_t)fact->priority;
    kind->level = (uint32_t)fact->level;
    text_replace(heap, &kind->blocks, fact->blocks);
    return true;
}

static const struct fact_field defined_fields[] = {
    FACT_NAME(struct kind_defined, kind),
    FACT_TEXT(struct kind_defined, blocks),
    FACT_NUMBER(struct kind_defined, level, 0, HOTSHELF_BLOCKING),
    FACT_OPTIONAL(struct kind_defined, ttl_ms, 1, DURATION_MAX_MS),
    FACT_NUMBER(struct kind_defined, on_expire, 0, KIND_BLOCK),
    FACT_NUMBER(struct kind_defined, priority, INT32_MIN, INT32_MAX),
    FACT_NUMBER(struct kind_defined, keep_ms, 0, DURATION_MAX_MS),
};

const struct fact_type kind_defined = {0x20, FIELDS(defined_fields), apply_defined};

enum { KIND, LEVEL, TTL, ONEXPIRE, BLOCKS, PRIORITY, KEEP };

static const struct param define_params[] = {
    [KIND] = {.name = "kind", .type = PARAM_NAME},
    [LEVEL] = {"LEVEL", .type = PARAM_CHOICE, .choices = kind_level_words},
    [TTL] = {"TTL", "duration", PARAM_DURATION, .fallback = UNSET, .min = 1},
    [ONEXPIRE] = {"ONEXPIRE", .type = PARAM_CHOICE, .choices = on_expire_words},
    [BLOCKS] = {"BLOCKS", "action", PARAM_IDENTIFIERS},
    [PRIORITY] = {"PRIORITY", "n", PARAM_INTEGER, .min = INT32_MIN, .max = INT32_MAX},
    [KEEP] = {"KEEP", "duration", PARAM_DURATION, .fallback = 7 * DAY_MS},
};

static hotshelf_status define(struct call *call)
{
    const union arg *args = call->request->args;
    if (bytes_equal(args[KIND].text, BYTES("*")))
        return refuse_star(call);
    struct kind_defined fact = {.kind = args[KIND].text,
                                .blocks = args[BLOCKS].text,
                                .level = args[LEVEL].number,
                                .ttl_ms = args[TTL].number,
                                .on_expire = args[ONEXPIRE].number,
                                .priority = args[PRIORITY].number,
                                .keep_ms = args[KEEP].number};
    hotshelf_status status = writer_emit(call, HEAP_GROW, &kind_defined, &fact);
    return status ? status : reply_ok(call->reply);
}

const struct command kind_define = {
    "TODO.DEFINE", 0x0201,
    COMMAND_WRITE, PARAMS(define_params),
    define,        .help = "Creates a kind of todo, or states its definition again."};
