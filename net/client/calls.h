/* The steps of a call, for read_many.c and routing to take in their own order. */
#pragma once

#include "net/client/handle.h"

#define NOT_LOCAL 1 /* the request is for the server */

static inline bool call_owes_replies(const hotshelf *handle)
{
    return handle->last_sent != handle->last_received;
}

/* Returns 0, or refuses as handle_refuse() does. */
int call_check_arguments(hotshelf *handle, const hotshelf_value *args, size_t count);

/* Copies arguments for command_bind(), which changes them. */
static inline void call_copy_arguments(hotshelf_value *values, const hotshelf_value *args,
                                       size_t count)
{
    for (size_t i = 0; i < count; i++) {
        values[i] = args[i];
        if (values[i].type == HOTSHELF_BYTES && values[i].bytes.size == 0)
            values[i].bytes.data = ""; /* null would mean that it was not given */
    }
}

/* Copies arguments with their text, to room of the size that the first of these gives. */
size_t call_size_of_arguments(const hotshelf_value *args, size_t count);
void call_keep_arguments(hotshelf_value *kept, const hotshelf_value *args, size_t count);

/* Does with a copy of the arguments what the server would. Returns 0, a refusal or -ENOMEM. */
int call_bind(hotshelf *handle, const struct command *command, const hotshelf_value *args,
              size_t count, struct request *request, struct refusal *refusal);

/* Whether shared memory may be read now: 0, NOT_LOCAL or -ESTALE. */
int call_check_attachment(hotshelf *handle);

/* Which events a tenant sees depends on its rights, which only the server knows. */
static inline bool call_needs_rights(const hotshelf *handle, const struct command *command)
{
    return command->flags & COMMAND_TOPIC && (handle->options.tenant || handle->has_sent_login);
}

/* Queues a request with checked arguments, and transmits nothing. Once that is 0, a reply is owed.
 */
int call_queue(hotshelf *handle, const struct command *command, const char *name,
               const hotshelf_value *args, size_t count);

/* Receives the next reply, and gives its value as it came, unless the result is a negative errno.
 */
int call_receive_encoded(hotshelf *handle, struct bytes *value);
