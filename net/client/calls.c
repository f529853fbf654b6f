/* Sending commands and receiving replies, by whichever way the handle has. */
#include "net/client/calls.h"
#include "engine/domains/events/commands/events_commands.h"
#include "engine/domains/zset/commands/zset_commands.h"
#include "net/client/resend.h"
#include "net/io/time.h"
#include "net/protocol/binary.h"
#include "net/protocol/opcodes.h"

#include <errno.h>
#include <poll.h>

#define QUEUE_FULL (64 * KIB) /* a send passes the queue on once it is this long */
#define RETRY_PAUSE_MS 20

int handle_refuse(hotshelf *handle, hotshelf_status status, const char *problem)
{
    fail(&handle->failure, 0, "%s %s", hotshelf_status_word(status), problem);
    handle->refused =
        (hotshelf_value){HOTSHELF_ERROR, {.bytes = hotshelf_str(handle->failure.text)}};
    return (int)status;
}

static int refuse_size(hotshelf *handle)
{
    return handle_refuse(handle, HOTSHELF_TOO_LARGE, "a request may have 4 MiB");
}

static int report_link_error(hotshelf *handle)
{
    return fail_errno(&handle->failure, handle->link_error, "no reply came from %s",
                      handle->address);
}

static int break_link(hotshelf *handle, int error)
{
    link_close(&handle->link);
    handle->link_error = error;
    return report_link_error(handle);
}

int call_check_arguments(hotshelf *handle, const hotshelf_value *args, size_t count)
{
    size_t bytes = 0;
    for (const hotshelf_value *arg = args; count > 0; count--, arg++) {
        if (arg->type < HOTSHELF_INTEGER || arg->type > HOTSHELF_DECIMAL)
            return handle_refuse(handle, HOTSHELF_INVALID, "an argument must be bytes or a number");
        if (arg->type == HOTSHELF_DECIMAL && arg->decimal.scale > DECIMAL_SCALE_MAX)
            return handle_refuse(handle, HOTSHELF_INVALID, "a decimal's scale may be 18 at most");
        bytes += arg->type == HOTSHELF_BYTES ? MIN(arg->bytes.size, REQUEST_BYTES_MAX) + 1 : 1;
        if (bytes > REQUEST_BYTES_MAX)
            return refuse_size(handle);
    }
    return 0;
}

static int encode(hotshelf *handle, const struct command *command, const char *name,
                  const hotshelf_value *args, size_t count)
{
    struct buffer *out = &handle->out;
    size_t start = binary_begin_request(out, handle->last_sent + 1,
                                        command ? command->opcode : OPCODE_BY_NAME);
    if (!command)
        binary_format.text(out, bytes_of(name));
    for (size_t i = 0; i < count; i++)
        binary_put_argument(out, &args[i]);
    binary_end_frame(out, start);
    if (out->size - start > REQUEST_BYTES_MAX)
        return refuse_size(handle);
    return out->failed ? fail_errno(&handle->failure, -ENOMEM, "cannot queue the request") : 0;
}

static void drop_used_input(hotshelf *handle)
{
    if (handle->in_used > handle->in.size / 2) {
        buffer_drop(&handle->in, handle->in_used);
        handle->in_used = 0;
    }
}

int call_bind(hotshelf *handle, const struct command *command, const hotshelf_value *args,
              size_t count, struct request *request, struct refusal *refusal)
{
    buffer_rewind(&handle->arguments, 0);
    if (!buffer_reserve(&handle->arguments, (count + 1) * sizeof *args))
        return -ENOMEM;
    hotshelf_value *values = (hotshelf_value *)handle->arguments.data;
    call_copy_arguments(values, args, count);
    return (int)command_bind(command, values, count, request, refusal);
}

/* A local reply is made aside, because the request's arguments may lie in the last one. */
static bool take_local_reply(hotshelf *handle)
{
    struct buffer *in = &handle->in;
    if (handle->in_used == in->size) {
        struct buffer spent = *in;
        *in = handle->local;
        handle->local = spent;
        handle->in_used = 0;
        return true;
    }
    drop_used_input(handle);
    size_t size = in->size;
    buffer_append(in, handle->local.data, handle->local.size);
    if (!in->failed)
        return true;
    buffer_rewind(in, size);
    return false;
}

int call_check_attachment(hotshelf *handle)
{
    struct attachment *attachment = &handle->attachment;
    bool alive = attachment_refresh(attachment);
    if (!attachment->segment.base)
        return NOT_LOCAL;
    if (handle->options.require_live && (!alive || attachment_silent(attachment)))
        return fail(&handle->failure, -ESTALE, "the server on %s is %s", handle->address,
                    alive ? "not running" : "gone");
    if (attachment->segment.header->clocks.is_withheld)
        return NOT_LOCAL;
    return attachment_check_staleness(attachment, handle->options.max_staleness_ms,
                                      &handle->failure);
}

/* Answers a request from shared memory. Returns 0, a negative errno, or NOT_LOCAL. */
static int read_locally(hotshelf *handle, const struct command *command, const hotshelf_value *args,
                        size_t count)
{
    struct attachment *attachment = &handle->attachment;
    int result = call_needs_rights(handle, command) ? NOT_LOCAL : call_check_attachment(handle);
    if (result)
        return result;
    struct request request;
    struct refusal refusal;
    int refused = call_bind(handle, command, args, count, &request, &refusal);
    if (refused < 0)
        return fail_errno(&handle->failure, refused, "cannot run the read");

    struct reply reply = {&handle->local, &binary_format};
    struct wait wait = {0}; /* only the server can */
    request.wait = &wait;
    buffer_rewind(reply.out, 0);
    binary_begin_reply(reply.out, handle->last_sent + 1);
    hotshelf_status status;
    if (refused)
        reply_error(&reply, refusal.text);
    else if (!attachment_read(attachment, &request, &reply, &status) || wait.wanted ||
             status == HOTSHELF_MOVED) /* only the server knows where to */
        return NOT_LOCAL;
    binary_end_frame(reply.out, 0);
    return !reply.out->failed && take_local_reply(handle) ? 0 : NOT_LOCAL;
}

/* For how long the server may keep a request waiting at its own wish. */
static int64_t block_ms_of(hotshelf *handle, const struct command *command,
                           const hotshelf_value *args, size_t count)
{
    int64_t timeout_ms;
    if (command->opcode == OPCODE_WAIT && count == 2 && value_integer(&args[1], &timeout_ms))
        return timeout_ms == 0 ? DURATION_MAX_MS : MIN(timeout_ms, DURATION_MAX_MS);
    if (command != &events_read && !(command->flags & COMMAND_BLOCKS))
        return 0;
    struct request request;
    struct refusal refusal;
    if (call_bind(handle, command, args, count, &request, &refusal))
        return 0;
    return command == &events_read ? events_block_ms(&request) : zset_block_ms(&request);
}

/* Once any part of a transaction has failed to be sent, the rest must fail too, not run alone. */
static void track_transaction(hotshelf *handle, const struct command *command, size_t count,
                              int result)
{
    uint16_t opcode = command && count == 0 ? command->opcode : OPCODE_BY_NAME;
    /* A WATCH that fails has told the caller that the earlier ones are lost too. */
    if (command && command->opcode == OPCODE_WATCH && result <= 0 && !handle->in_transaction)
        handle->is_watching = result == 0;
    if (result != 0 && handle->in_transaction && handle->routing) {
        handle->routing->has_spoiled_transaction = true;
    } else if (opcode == OPCODE_EXEC || opcode == OPCODE_DISCARD) {
        handle->is_watching &= !handle->in_transaction && result == 0;
        handle->in_transaction = false;
    } else if (opcode == OPCODE_MULTI && result == 0) {
        handle->in_transaction = true;
    } else if (result != 0 && handle->in_transaction && !handle->link_error) {
        link_close(&handle->link);
        buffer_rewind(&handle->out, 0);
        handle->link_error = call_owes_replies(handle) ? -ECONNABORTED : 0;
    }
}

static int queue_routed(hotshelf *handle, const struct command *command, const char *name,
                        const hotshelf_value *args, size_t count)
{
    buffer_rewind(&handle->out, 0);
    int result = handle->routing->queue(handle->routing, command, name, args, count);
    handle->last_sent += result == 0;
    return result;
}

int call_queue(hotshelf *handle, const struct command *command, const char *name,
               const hotshelf_value *args, size_t count)
{
    size_t start = handle->out.size;
    int result = encode(handle, command, name, args, count);
    if (result == 0 && !handle->remote_owed) {
        /* Linking is how a handle finds out that it has to route. */
        if (!handle->routing)
            result = handle_link(handle);
        if (handle->routing)
            return queue_routed(handle, command, name, args, count);
    }
    if (result == 0 && handle->has_relinked && command && command->opcode == OPCODE_WAIT)
        result = fail(&handle->failure, -ECONNRESET,
                      "the connection was lost after the last write, so WAIT cannot tell of it");
    if (result) {
        buffer_rewind(&handle->out, start);
        return result;
    }
    if (command && command->flags & COMMAND_WRITE) {
        handle->has_written = true;
        handle->has_relinked = false;
    }
    int64_t block_ms = command ? block_ms_of(handle, command, args, count) : 0;
    handle->link.patience_ms = MAX(handle->link.patience_ms, block_ms);
    handle->has_sent_login |=
        command && (command->opcode == OPCODE_AUTH || command->opcode == OPCODE_HELLO);
    handle->remote_owed = true;
    handle->last_remote = ++handle->last_sent;
    return 0;
}

static int send_command(hotshelf *handle, const struct command *command, const char *name,
                        const hotshelf_value *args, size_t count)
{
    int result =
        handle->link_error ? report_link_error(handle) : call_check_arguments(handle, args, count);
    bool reads = command && command->flags & COMMAND_READ;
    if (handle->is_watching && command && command->opcode == OPCODE_UNWATCH && count == 0)
        handle->is_watching = handle->in_transaction;
    if (result == 0) {
        bool local = reads && handle->attachment.segment.base && !handle->remote_owed &&
                     !handle->in_transaction;
        result = local ? read_locally(handle, command, args, count) : NOT_LOCAL;
        handle->last_sent += result == 0;
        if (result == NOT_LOCAL)
            result = call_queue(handle, command, name, args, count);
    }
    track_transaction(handle, command, count, result);
    if (result)
        return result;
    if (handle->out.size >= QUEUE_FULL)
        hotshelf_flush(handle); /* a failure shows in the replies that are owed */
    return 0;
}

int hotshelf_send(hotshelf *handle, const char *command, const hotshelf_value *args, size_t count)
{
    return send_command(handle, command_table_find_name(&handle->table, bytes_of(command)), command,
                        args, count);
}

static int exchange(hotshelf *handle, bool await)
{
    if (handle->link_error)
        return report_link_error(handle);
    drop_used_input(handle);
    if (handle->routing)
        return handle->routing->exchange(handle->routing, await);
    int error = link_exchange(&handle->link, &handle->out, &handle->in, await);
    return error ? break_link(handle, error) : 0;
}

int hotshelf_flush(hotshelf *handle)
{
    bool has_work = handle->out.size > 0 || handle->link_error || handle->routing;
    return has_work ? exchange(handle, false) : 0;
}

static int take_reply(hotshelf *handle, const hotshelf_value **reply, struct bytes *encoded)
{
    size_t size;
    for (int error = 0;
         (size = binary_frame_size(buffer_from(&handle->in, handle->in_used))) == 0;) {
        if (error)
            return error;
        error = exchange(handle, true);
    }
    uint32_t id;
    int error = binary_decode_reply((struct bytes){handle->in.data + handle->in_used, size}, &id,
                                    &handle->values);
    if (error || id != handle->last_received) {
        handle->in_used = handle->in.size;
        return break_link(handle, error ? error : -EPROTO);
    }
    *encoded = (struct bytes){handle->in.data + handle->in_used + BINARY_REPLY_HEADER,
                              size - BINARY_REPLY_HEADER};
    handle->in_used += size;
    const hotshelf_value *value = *reply = (const hotshelf_value *)handle->values.data;
    if (value->type != HOTSHELF_ERROR)
        return 0;
    struct bytes text = {value->bytes.data, MIN(value->bytes.size, MESSAGE_MAX)};
    fail(&handle->failure, 0, "%.*s", (int)text.size, text.data);
    return (int)status_of_error(text);
}

static bool means_another_node(int result)
{
    return result == HOTSHELF_READONLY || result == HOTSHELF_LOADING ||
           result == HOTSHELF_MASTERDOWN || result == HOTSHELF_CLUSTERDOWN;
}

/* A shard's follower refuses a write with MOVED to its own leader. */
static bool is_moved_within_shard(const hotshelf *handle, int result)
{
    struct address node;
    return result == HOTSHELF_MOVED && handle->nodes &&
           nodes_read_moved(handle->failure.text, &(uint16_t){0}, &node) &&
           nodes_have_other(handle->nodes, &node);
}

static inline int receive(hotshelf *handle, const hotshelf_value **reply, struct bytes *encoded)
{
    *reply = NULL;
    if (!call_owes_replies(handle))
        return fail(&handle->failure, -EINVAL, "no reply is owed");
    handle->last_received++;
    int result = take_reply(handle, reply, encoded);
    if (handle->nodes && (means_another_node(result) || result == HOTSHELF_MOVED))
        handle->nodes->has_moved = true;
    if (handle->last_received == handle->last_remote) {
        handle->remote_owed = false;
        handle->link.patience_ms = 0;
    }
    if (handle->link_error && !call_owes_replies(handle)) {
        handle->link_error = 0;
        handle->in_used = handle->in.size; /* part of a frame, perhaps */
        handle->in.failed = false;
        buffer_rewind(&handle->out, 0);
    }
    return result;
}

int hotshelf_receive(hotshelf *handle, const hotshelf_value **reply)
{
    return receive(handle, reply ? reply : &(const hotshelf_value *){NULL}, &(struct bytes){0});
}

int call_receive_encoded(hotshelf *handle, struct bytes *value)
{
    return receive(handle, &(const hotshelf_value *){NULL}, value);
}

static int call_once(hotshelf *handle, const struct command *command, const char *name,
                     const hotshelf_value *args, size_t count, const hotshelf_value **reply)
{
    int result = call_owes_replies(handle)
                     ? fail(&handle->failure, -EBUSY, "replies to hotshelf_send() are still owed")
                     : send_command(handle, command, name, args, count);
    if (result == 0)
        return hotshelf_receive(handle, reply);
    if (reply)
        *reply = result > 0 ? &handle->refused : NULL;
    return result;
}

size_t call_size_of_arguments(const hotshelf_value *args, size_t count)
{
    size_t size = (count + 1) * sizeof *args;
    for (size_t i = 0; i < count; i++)
        size += args[i].type == HOTSHELF_BYTES ? args[i].bytes.size : 0;
    return size;
}

void call_keep_arguments(hotshelf_value *kept, const hotshelf_value *args, size_t count)
{
    char *text = (char *)(kept + count);
    for (size_t i = 0; i < count; i++) {
        kept[i] = args[i];
        if (args[i].type != HOTSHELF_BYTES)
            continue;
        bytes_copy(text, (struct bytes){args[i].bytes.data, args[i].bytes.size});
        kept[i].bytes.data = text;
        text += args[i].bytes.size;
    }
}

/* Arguments may lie in the last reply, which the next one replaces. Null for want of memory. */
static const hotshelf_value *keep_arguments(hotshelf *handle, const hotshelf_value *args,
                                            size_t count)
{
    buffer_rewind(&handle->kept, 0);
    if (!buffer_reserve(&handle->kept, call_size_of_arguments(args, count)))
        return NULL;
    call_keep_arguments((hotshelf_value *)handle->kept.data, args, count);
    return (const hotshelf_value *)handle->kept.data;
}

static bool may_resend(hotshelf *handle, const struct command *command, const hotshelf_value *args,
                       size_t count)
{
    struct request request;
    struct refusal refusal;
    return call_bind(handle, command, args, count, &request, &refusal) == 0 &&
           resend_is_safe(&request);
}

/* Whether the same refusal could follow a first try that took effect. */
static bool says_nothing_of_earlier_try(int result)
{
    return result == HOTSHELF_NOT_FOUND || result == HOTSHELF_NOPERM || result == HOTSHELF_OOM;
}

/* Tries until the leader, whichever that is by then, has an answer, or the time is up. */
static int call_leader(hotshelf *handle, const struct command *command, const hotshelf_value *args,
                       size_t count, const hotshelf_value **reply)
{
    int64_t end_ms = time_steady_ms() + handle->link.timeout_ms;
    for (bool may_have_run = false;; poll(NULL, 0, RETRY_PAUSE_MS)) {
        uint32_t last_sent = handle->last_sent;
        int result = call_once(handle, command, command->name, args, count, reply);
        bool was_sent = handle->last_sent != last_sent;
        bool may_pass = result < 0 || result == HOTSHELF_TRYAGAIN || means_another_node(result) ||
                        is_moved_within_shard(handle, result);
        if (was_sent && result < 0 && !may_resend(handle, command, args, count))
            return result;
        if (was_sent && !may_pass && !says_nothing_of_earlier_try(result))
            return result;
        may_have_run |= was_sent && result < 0 && command->flags & COMMAND_WRITE;
        /* Routing has tried again by itself, after any refusal for which that may help. */
        if (may_pass && !(handle->routing && result > 0) && time_steady_ms() < end_ms)
            continue;
        if (result < 0 || !may_have_run)
            return result;
        if (reply)
            *reply = NULL; /* as a refusal, it would say that nothing has changed */
        struct failure last = handle->failure;
        return fail(&handle->failure, -ETIMEDOUT, "a try got no reply, and the last one %s",
                    last.text);
    }
}

static int call(hotshelf *handle, const struct command *command, const char *name,
                const hotshelf_value *args, size_t count, const hotshelf_value **reply)
{
    bool may_retry = (handle->nodes || handle->routing) && command &&
                     command->opcode != OPCODE_WAIT && !handle->in_transaction &&
                     !handle->is_watching && !call_owes_replies(handle) &&
                     call_check_arguments(handle, args, count) == 0;
    const hotshelf_value *kept = may_retry ? keep_arguments(handle, args, count) : NULL;
    return kept ? call_leader(handle, command, kept, count, reply)
                : call_once(handle, command, name, args, count, reply);
}

int handle_call(hotshelf *handle, const struct command *command, const hotshelf_value *args,
                size_t count, const hotshelf_value **reply)
{
    return call(handle, command, command->name, args, count, reply);
}

int hotshelf_call(hotshelf *handle, const char *command, const hotshelf_value *args, size_t count,
                  const hotshelf_value **reply)
{
    return call(handle, command_table_find_name(&handle->table, bytes_of(command)), command, args,
                count, reply);
}
