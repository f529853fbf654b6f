/* hotshelf_todo_reconcile(): begin, ask the source, apply. */
#include "engine/domains/todo/commands/todo_commands.h"
#include "net/client/typed.h"
#include "shm/containers/text.h"

#include <errno.h>

#define FIRST_ARGS 4 /* of TODO.SYNC: user, kind, ticket and count */
#define WIDTH 3

struct hotshelf_desired {
    struct buffer args; /* of hotshelf_value; those that are text have only their sizes yet */
    struct buffer text; /* their bytes, end to end */
    int64_t count;
    int error;
    const char *problem;
};

static void add_argument(hotshelf_desired *desired, hotshelf_value value)
{
    buffer_append(&desired->args, &value, sizeof value);
    if (value.type == HOTSHELF_BYTES)
        buffer_append(&desired->text, value.bytes.data, value.bytes.size);
}

static int spoil(hotshelf_desired *desired, int error, const char *problem)
{
    desired->problem = problem;
    return desired->error = error;
}

int hotshelf_desire(hotshelf_desired *desired, hotshelf_bytes ref, int64_t due, hotshelf_bytes data)
{
    if (desired->error)
        return desired->error;
    if (++desired->count > LIST_ITEMS_MAX)
        return spoil(desired, HOTSHELF_TOO_LARGE, "a reconcile may desire 10000 todos");
    if (ref.size > SHM_NAME_MAX || data.size > TEXT_MAX)
        return spoil(desired, HOTSHELF_TOO_LARGE, "a ref may have 512 bytes, and data 4096");
    if (data.data && bytes_equal((struct bytes){data.data, data.size}, BYTES("-")))
        return spoil(desired, HOTSHELF_INVALID, "the data '-' would mean no change");
    add_argument(desired, hotshelf_arg(ref));
    add_argument(desired, due == HOTSHELF_NO_TIME ? typed_word("-") : hotshelf_arg_integer(due));
    add_argument(desired, data.data ? hotshelf_arg(data) : typed_word("-"));
    return desired->args.failed || desired->text.failed ? spoil(desired, -ENOMEM, NULL) : 0;
}

static int apply(hotshelf *handle, hotshelf_desired *desired, hotshelf_reconciled *reconciled)
{
    if (desired->error > 0)
        return handle_refuse(handle, (hotshelf_status)desired->error, desired->problem);
    if (desired->args.failed || desired->text.failed)
        return fail_errno(&handle->failure, -ENOMEM, "cannot gather the desired todos");
    hotshelf_value *args = (hotshelf_value *)desired->args.data;
    size_t count = FIRST_ARGS + WIDTH * (size_t)desired->count;
    args[FIRST_ARGS - 1].integer = desired->count;
    const char *text = desired->text.data;
    for (size_t i = 0; i < count; i++) {
        if (args[i].type == HOTSHELF_BYTES) {
            args[i].bytes.data = text;
            text += args[i].bytes.size;
        }
    }
    struct fields fields = {0};
    int result = typed_call(handle, HOTSHELF_MAP, &todo_sync, args, count, &fields.map);
    if (result)
        return result;
    reconciled->added = typed_integer(FIELD("added"));
    reconciled->updated = typed_integer(FIELD("updated"));
    reconciled->done = typed_integer(FIELD("done"));
    reconciled->skipped = typed_integer(FIELD("skipped"));
    return 0;
}

static int begin(hotshelf *handle, hotshelf_bytes user, hotshelf_bytes kind, const char *node,
                 bool force, struct fields *fields)
{
    hotshelf_value args[5] = {hotshelf_arg(user), hotshelf_arg(kind)};
    size_t count = 2;
    if (node) {
        args[count++] = typed_word("NODE");
        args[count++] = typed_word(node);
    }
    if (force)
        args[count++] = typed_word("FORCE");
    return typed_call(handle, HOTSHELF_MAP, &todo_sync_begin, args, count, &fields->map);
}

int hotshelf_todo_reconcile(hotshelf *handle, hotshelf_bytes user, hotshelf_bytes kind,
                            const char *node, bool force, hotshelf_source *source, void *context,
                            hotshelf_reconciled *reconciled)
{
    static const char *const filters[] = {"scene", "node", "quiet", NULL};
    hotshelf_reconciled ignored;
    reconciled = reconciled ? reconciled : &ignored;
    *reconciled = (hotshelf_reconciled){0};
    struct kept_name names[2];
    user = typed_keep(&names[0], user);
    kind = typed_keep(&names[1], kind);
    struct fields fields = {0};
    int result = begin(handle, user, kind, node, force, &fields);
    if (result)
        return result;
    if (typed_integer(FIELD("run")) != 1) {
        reconciled->stopped_by = HOTSHELF_FILTER_SCENE + typed_choice(FIELD("skipped"), filters);
        return 0;
    }

    hotshelf_desired desired = {0};
    add_argument(&desired, hotshelf_arg(user));
    add_argument(&desired, hotshelf_arg(kind));
    add_argument(&desired, hotshelf_arg_integer(typed_integer(FIELD("ticket"))));
    add_argument(&desired, hotshelf_arg_integer(0));
    int failure = source(context, user, kind, &desired);
    result = failure && !desired.error
                 ? fail(&handle->failure, -ECANCELED, "the source failed with %d", failure)
                 : apply(handle, &desired, reconciled);
    buffer_free(&desired.args);
    buffer_free(&desired.text);
    return result;
}
