#include "engine/command/command.h"

#include "engine/command/routing.h"
#include "engine/core/probe.h"

static void append_word(struct buffer *out, const char *before, const char *word)
{
    buffer_printf(out, "%s%s", before, word);
}

static void append_value(struct buffer *out, const struct param *param, const char *before)
{
    if (param->type == PARAM_CHOICE) {
        for (size_t i = 0; param->choices[i]; i++)
            append_word(out, i == 0 ? before : "|", param->choices[i]);
    } else if (param->syntax) {
        append_word(out, before, param->syntax);
    } else if (param->type == PARAM_COUNTED) {
        buffer_printf(out, "%scount %s...", before, param->columns->name);
    } else if (param->columns) {
        for (size_t i = 0; i < param->width; i++)
            append_value(out, &param->columns[i], i == 0 ? before : " ");
        append_word(out, "", param->type == PARAM_LIST ? "..." : "");
    } else if (param->type != PARAM_FLAG) {
        append_word(out, before, param->name);
        append_word(out, "", param->type == PARAM_IDENTIFIERS ? ",..." : "");
        if (param->or_word)
            append_word(out, "|", param->or_word);
    }
}

/* Appends a parameter with any that follow it. Returns the next after them. */
static const struct param *append_param(struct buffer *out, const struct param *param,
                                        const struct param *end)
{
    bool bare = param_is_required(param) || (param->follows && !param->keyword) || param->syntax;
    append_word(out, bare ? " " : " [", param->keyword ? param->keyword : "");
    append_value(out, param, param->keyword ? " " : "");
    const struct param *next = param + 1;
    while (next < end && next->follows && !param->follows)
        next = append_param(out, next, end);
    append_word(out, bare ? "" : "]", param->type == PARAM_CLAUSE && !param->follows ? "..." : "");
    return next;
}

void command_usage(const struct command *command, struct buffer *out)
{
    append_word(out, "", command->name);
    for (size_t i = 0; i < command->param_count;)
        i = (size_t)(append_param(out, &command->params[i],
                                  command->params + command->param_count) -
                     command->params);
}

int64_t command_arity(const struct command *command)
{
    int64_t fewest = 1;
    bool fixed = true;
    for (size_t i = 0; i < command->param_count; i++) {
        const struct param *param = &command->params[i];
        fixed &= param_is_required(param) && param->type != PARAM_LIST;
        if (param_is_required(param))
            fewest += (param->keyword != NULL) +
                      (param->type == PARAM_LIST ? param->min * (int64_t)param->width : 1);
    }
    return fixed ? fewest : -fewest;
}

void command_probe(struct view *view, struct request *const *requests, size_t count,
                   struct probe_space *space)
{
    _Static_assert(COMMAND_PROBES_MAX == PROBES_MAX &&
                       sizeof space->words[0] >= sizeof(struct probe),
                   "each request has a probe");
    struct probe *probes = (struct probe *)space;
    struct root copy;
    const struct root *root = view_fetch(view, view->header->root, sizeof copy, &copy);
    for (size_t i = 0; i < count; i++) {
        probe_clear(&probes[i]);
        if (!requests[i]->command->probe)
            continue;
        probes[i].request = requests[i];
        probes[i].previous = i > 0 ? &probes[i - 1] : NULL;
        requests[i]->lookups = &probes[i].lookups;
        requests[i]->command->probe(&probes[i], view, root);
    }
    probe_run(view, probes, count);
}

hotshelf_status command_run(struct call *call)
{
    const struct command *command = call->request->command;
    struct buffer *out = call->reply->out;
    size_t start = out->size;
    const struct lookups *lookups = call->request->lookups;
    if (lookups)
        call->view->lookups = lookups;
    bool is_shard = __builtin_expect(call->root && call->root->shard, 0);
    hotshelf_status status = is_shard ? routing_check(call) : HOTSHELF_OK;
    if (!status)
        status = command->run(call);
    if (lookups)
        call->view->lookups = NULL;
    if (out->failed && status == HOTSHELF_OK && command->flags & COMMAND_READ)
        status = REFUSE(call, HOTSHELF_TOO_LARGE, "the reply does not fit in memory, or in %zu MiB",
                        BUFFER_MAX / MIB);
    if (status != HOTSHELF_OK) {
        buffer_rewind(out, start);
        reply_error(call->reply, call->refusal->text);
    }
    return status;
}

hotshelf_status command_read(struct view *view, const struct request *request, int64_t clock_ms,
                             struct reply *reply, void *meters)
{
    struct root copy;
    const struct root *root = view_fetch(view, view->header->root, sizeof copy, &copy);
    struct refusal refusal;
    struct call call = {.request = request,
                        .reply = reply,
                        .view = view,
                        .root = root,
                        .now_ms = root->manual_clock ? root->time_ms : MAX(root->time_ms, clock_ms),
                        .refusal = &refusal,
                        .meters = meters};
    return command_run(&call);
}
