#include "net/toolkit/local_reader.h"

#include "engine/command/rights.h"
#include "net/protocol/binary.h"

struct reply reading_begin(struct reading *reading)
{
    buffer_rewind(&reading->frame, 0);
    binary_begin_reply(&reading->frame, 0);
    return (struct reply){&reading->frame, &binary_format};
}

const hotshelf_value *reading_end(struct reading *reading)
{
    static const char problem[] = "OOM there is no memory for the reply";
    static const hotshelf_value no_memory = {HOTSHELF_ERROR,
                                             {.bytes = {problem, sizeof problem - 1}}};
    binary_end_frame(&reading->frame, 0);
    uint32_t id;
    if (reading->frame.failed ||
        binary_decode_reply(buffer_from(&reading->frame, 0), &id, &reading->values))
        return &no_memory;
    return (const hotshelf_value *)reading->values.data;
}

const hotshelf_value *reading_run(struct reading *reading, const struct command *command,
                                  hotshelf_value *args, size_t count)
{
    struct reply reply = reading_begin(reading);
    struct request request;
    struct refusal refusal;
    hotshelf_status status = command_bind(command, args, count, &request, &refusal);
    request.tenant = reading->tenant;
    if (status || (request.tenant && rights_check(&request, &refusal)))
        reply_error(&reply, refusal.text);
    else if (reading->view)
        command_read(reading->view, &request, 0, &reply);
    else if (!attachment_read(reading->attachment, &request, &reply))
        return NULL;
    return reading_end(reading);
}

void reading_free(struct reading *reading)
{
    buffer_free(&reading->frame);
    buffer_free(&reading->values);
}
