/*
 * hotshelf_read_many(). Replies are gathered, in the order in which they are made, as the items of
 * one encoded list. That is decoded at the end, when no argument can lie in the last reply any
 * more.
 */
#include "net/client/calls.h"
#include "net/protocol/binary.h"

#include <errno.h>
#include <limits.h>

/* A read's status until it has its own. */
#define FOR_SERVER INT_MAX

struct gathering {
    hotshelf *handle;
    struct reply reply;
    hotshelf_read **answered; /* in the order of their replies */
    size_t answered_count;
    const char *last_name; /* most batches repeat one command */
    const struct command *last_command;
};

/* Reads that are to be run from shared memory together. */
struct group {
    size_t count;
    bool is_timed;
    hotshelf_read *reads[COMMAND_PROBES_MAX];
    struct request *bound[COMMAND_PROBES_MAX];
    struct request requests[COMMAND_PROBES_MAX];
    struct probe_space probes;
};

/* Its reply has just been appended, unless the status is a negative errno. */
static void conclude(struct gathering *gathering, hotshelf_read *read, int status)
{
    read->status = status;
    if (status >= 0)
        gathering->answered[gathering->answered_count++] = read;
}

static void refuse(struct gathering *gathering, hotshelf_read *read, int status, const char *error)
{
    if (status > 0)
        reply_error(&gathering->reply, error);
    conclude(gathering, read, status);
}

static const struct command *command_of(struct gathering *gathering, const hotshelf_read *read)
{
    if (read->command != gathering->last_name)
        gathering->last_command =
            command_table_find_name(&gathering->handle->table, bytes_of(read->command));
    gathering->last_name = read->command;
    return gathering->last_command;
}

/* Its command. Null if the read is refused without being run. */
static const struct command *admit(struct gathering *gathering, hotshelf_read *read)
{
    hotshelf *handle = gathering->handle;
    const struct command *command = command_of(gathering, read);
    struct refusal refusal;
    if (!command) {
        refuse(gathering, read,
               (int)command_table_refuse_unknown(&handle->table, bytes_of(read->command), &refusal),
               refusal.text);
        return NULL;
    }
    if (!(command->flags & COMMAND_READ)) {
        refuse(gathering, read,
               (int)refusal_set(&refusal, HOTSHELF_INVALID, "%s is not a read; use hotshelf_call()",
                                command->name),
               refusal.text);
        return NULL;
    }
    int status = call_check_arguments(handle, read->args, read->count);
    if (status)
        refuse(gathering, read, status, handle->failure.text);
    return status ? NULL : command;
}

/* Binds the group's reads, and keeps those that are good. */
static void bind_group(struct gathering *gathering, struct group *group, size_t argument_count)
{
    struct buffer *arguments = &gathering->handle->arguments;
    buffer_rewind(arguments, 0);
    bool has_room = buffer_reserve(arguments, (argument_count + 1) * sizeof(hotshelf_value));
    hotshelf_value *values = (hotshelf_value *)arguments->data;
    size_t good = 0;
    for (size_t i = 0; i < group->count && has_room; i++) {
        hotshelf_read *read = group->reads[i];
        struct request *request = &group->requests[i];
        struct refusal refusal;
        call_copy_arguments(values, read->args, read->count);
        hotshelf_status status =
            command_bind(request->command, values, read->count, request, &refusal);
        values += read->count;
        if (status) {
            refuse(gathering, read, (int)status, refusal.text);
            continue;
        }
        group->reads[good] = read;
        group->bound[good++] = request;
    }
    group->count = good;
}

/* They share a view. Once that is lapped, each of the rest goes on alone. */
static void run_group(struct gathering *gathering, struct group *group)
{
    struct attachment *attachment = &gathering->handle->attachment;
    struct reply *reply = &gathering->reply;
    struct attached_view at = attachment_view(attachment, group->is_timed);
    command_probe(&at.view, group->bound, group->count, &group->probes);
    bool is_shared = true;
    for (size_t i = 0; i < group->count && !reply->out->failed; i++) {
        struct request *request = group->bound[i];
        struct wait wait = {0}; /* only the server can */
        request->wait = &wait;
        size_t start = reply->out->size;
        hotshelf_status status;
        is_shared = is_shared && attachment_try_read(attachment, &at, request, reply, &status);
        request->lookups = NULL;
        if ((is_shared || attachment_read(attachment, request, reply, &status)) && !wait.wanted &&
            status != HOTSHELF_MOVED)
            conclude(gathering, group->reads[i], (int)status);
        else
            buffer_rewind(reply->out, start);
    }
}

/* Answers what needs no server, of up to COMMAND_PROBES_MAX reads. */
static void read_locally(struct gathering *gathering, hotshelf_read *reads, size_t count)
{
    hotshelf *handle = gathering->handle;
    int attached = handle->attachment.segment.base ? call_check_attachment(handle) : NOT_LOCAL;
    struct group group;
    group.count = 0;
    group.is_timed = false;
    size_t argument_count = 0;
    for (hotshelf_read *read = reads; read < reads + count; read++) {
        read->status = FOR_SERVER;
        read->reply = NULL;
        const struct command *command = admit(gathering, read);
        if (!command || attached == NOT_LOCAL || call_needs_rights(handle, command))
            continue;
        if (attached < 0) {
            conclude(gathering, read, attached);
            continue;
        }
        argument_count += read->count;
        group.is_timed |= (command->flags & COMMAND_TIMED) != 0;
        group.requests[group.count].command = command;
        group.reads[group.count++] = read;
    }
    bind_group(gathering, &group, argument_count);
    if (group.count > 0)
        run_group(gathering, &group);
}

/* All are queued before any input is taken, since that may move the last reply. */
static void ask_server(struct gathering *gathering, hotshelf_read *reads, size_t count)
{
    hotshelf *handle = gathering->handle;
    int link_error = 0; /* trying to connect again for each read could take very long */
    for (hotshelf_read *read = reads; read < reads + count; read++) {
        if (read->status != FOR_SERVER)
            continue;
        int status = link_error ? link_error
                                : call_queue(handle, command_of(gathering, read), read->command,
                                             read->args, read->count);
        if (status)
            refuse(gathering, read, status, handle->failure.text);
        if (status && status != HOTSHELF_TOO_LARGE)
            link_error = status;
    }
    for (hotshelf_read *read = reads; call_owes_replies(handle); read++) {
        if (read->status != FOR_SERVER)
            continue;
        struct bytes value = {0};
        int status = call_receive_encoded(handle, &value);
        buffer_append(gathering->reply.out, value.data, value.size);
        conclude(gathering, read, status);
    }
}

static int hand_out(struct gathering *gathering)
{
    hotshelf *handle = gathering->handle;
    struct buffer *replies = &handle->replies;
    if (replies->failed)
        return -ENOMEM;
    tagged_count(replies->data + BINARY_REPLY_HEADER, HOTSHELF_LIST, gathering->answered_count);
    int error = binary_decode_reply(buffer_from(replies, 0), &(uint32_t){0}, &handle->values);
    for (size_t i = 0; i < gathering->answered_count && !error; i++)
        gathering->answered[i]->reply =
            &((const hotshelf_value *)handle->values.data)->list.items[i];
    return error;
}

static int read_many(hotshelf *handle, hotshelf_read *reads, size_t count)
{
    if (count > HOTSHELF_READS_MAX)
        return fail(&handle->failure, -EINVAL, "a call may have %d reads, not %zu",
                    HOTSHELF_READS_MAX, count);
    if (call_owes_replies(handle))
        return fail(&handle->failure, -EBUSY, "replies to hotshelf_send() are still owed");
    if (handle->in_transaction)
        return fail(&handle->failure, -EBUSY, "a transaction is open");
    struct buffer spent = handle->replies_before;
    handle->replies_before = handle->replies;
    handle->replies = spent;
    buffer_rewind(&handle->replies, 0);
    buffer_rewind(&handle->kept, 0);
    if (!buffer_reserve(&handle->kept, (count + 1) * sizeof reads))
        return fail_errno(&handle->failure, -ENOMEM, "cannot run the reads");
    struct gathering gathering = {
        handle, {&handle->replies, &binary_format}, (hotshelf_read **)handle->kept.data};
    binary_begin_reply(&handle->replies, 0);
    reply_list(&gathering.reply, 0);
    for (size_t first = 0; first < count && !handle->replies.failed; first += COMMAND_PROBES_MAX)
        read_locally(&gathering, reads + first, MIN(count - first, COMMAND_PROBES_MAX));
    if (gathering.answered_count < count && !handle->replies.failed)
        ask_server(&gathering, reads, count);
    int error = hand_out(&gathering);
    return error ? fail_errno(&handle->failure, error, "cannot keep the replies") : 0;
}

int hotshelf_read_many(hotshelf *handle, hotshelf_read *reads, size_t count)
{
    int error = read_many(handle, reads, count);
    for (size_t i = 0; i < count && error; i++) {
        reads[i].status = error;
        reads[i].reply = NULL;
    }
    return error;
}
