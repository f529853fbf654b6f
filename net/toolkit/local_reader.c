#include "net/toolkit/local_reader.h"

#include "engine/command/rights.h"
#include "net/protocol/binary.h"

static struct reply begin_reply(struct local_reader *reader)
{
    buffer_rewind(&reader->frame, 0);
    binary_begin_reply(&reader->frame, 0);
    return (struct reply){&reader->frame, &binary_format};
}

static const hotshelf_value *decode_reply(struct local_reader *reader)
{
    static const char problem[] = "OOM there is no memory for the reply";
    static const hotshelf_value no_memory = {HOTSHELF_ERROR,
                                             {.bytes = {problem, sizeof problem - 1}}};
    binary_end_frame(&reader->frame, 0);
    uint32_t id;
    if (reader->frame.failed ||
        binary_decode_reply(buffer_from(&reader->frame, 0), &id, &reader->values))
        return &no_memory;
    return (const hotshelf_value *)reader->values.data;
}

const hotshelf_value *local_reader_run(struct local_reader *reader, const struct command *command,
                                       hotshelf_value *args, size_t count)
{
    struct reply reply = begin_reply(reader);
    struct request request;
    struct refusal refusal;
    hotshelf_status status = command_bind(command, args, count, &request, &refusal);
    request.tenant = reader->tenant;
    if (status || (request.tenant && rights_check(&request, &refusal)))
        reply_error(&reply, refusal.text);
    else if (reader->view)
        command_read(reader->view, &request, 0, &reply, NULL);
    else if (!attachment_read(reader->attachment, &request, &reply, &status))
        return NULL;
    return decode_reply(reader);
}

void local_reader_free(struct local_reader *reader)
{
    buffer_free(&reader->frame);
    buffer_free(&reader->values);
}
