#include "net/toolkit/pipeline.h"

#include "engine/values/status.h"

#include <stdio.h>

static void stop(struct pipeline *pipeline, int result, hotshelf_bytes message, uint64_t tag)
{
    if (pipeline->result)
        return;
    pipeline->result = result;
    pipeline->failed_tag = tag;
    snprintf(pipeline->message, sizeof pipeline->message, "%.*s", (int)message.size, message.data);
}

int pipeline_refusal(struct pipeline *pipeline, const hotshelf_value *reply, uint64_t tag)
{
    int status = HOTSHELF_OK;
    for (size_t i = 0; reply->type == HOTSHELF_LIST && i < reply->list.count && !status; i++)
        status = pipeline_refusal(pipeline, &reply->list.items[i], tag);
    if (reply->type == HOTSHELF_ERROR) {
        status = (int)status_of_error((struct bytes){reply->bytes.data, reply->bytes.size});
        stop(pipeline, status, reply->bytes, tag);
    }
    return status;
}

static void receive_until(struct pipeline *pipeline, uint64_t in_flight)
{
    while (pipeline->sent - pipeline->received > in_flight) {
        uint64_t tag = pipeline->tags[pipeline->received++ % PIPELINE_DEPTH];
        const hotshelf_value *reply;
        int result = hotshelf_receive(pipeline->handle, &reply);
        if (result >= 0)
            result = pipeline->take(pipeline, reply, tag);
        if (result)
            stop(pipeline, result, hotshelf_str(hotshelf_message(pipeline->handle)), tag);
    }
}

bool pipeline_send(struct pipeline *pipeline, const char *command, const hotshelf_value *args,
                   size_t count, uint64_t tag)
{
    if (pipeline->sent - pipeline->received == PIPELINE_DEPTH) {
        hotshelf_flush(pipeline->handle); /* a failure shows in the replies */
        receive_until(pipeline, PIPELINE_DEPTH / 2);
    }
    if (pipeline->result)
        return false;
    int result = hotshelf_send(pipeline->handle, command, args, count);
    if (result == 0) {
        pipeline->tags[pipeline->sent++ % PIPELINE_DEPTH] = tag;
        return true;
    }
    char message[sizeof pipeline->message];
    snprintf(message, sizeof message, "%s", hotshelf_message(pipeline->handle));
    receive_until(pipeline, 0); /* an earlier one may be the first to have failed */
    stop(pipeline, result, hotshelf_str(message), tag);
    return false;
}

bool pipeline_drain(struct pipeline *pipeline)
{
    receive_until(pipeline, 0);
    return pipeline->result == 0;
}
