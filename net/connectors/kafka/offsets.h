/* Learns from the servers which lanes each partition has, and how far they have come. */
#pragma once

#include "net/connectors/kafka/sink.h"

enum offsets_outcome {
    OFFSETS_KNOWN,
    OFFSETS_UNREAD, /* a server did not say, or slots were on their way between two */
    OFFSETS_MOVED,  /* somebody has moved one back or far ahead, so Kafka must be read from there */
};

/* With nothing in flight: brings the sink's backlogs up to the servers' offsets. */
enum offsets_outcome offsets_read(struct sink *sink);

/*
 * After the first offsets_read(): notes the whole dead letters that only some lanes have passed.
 * The map may have been corrected since, and the others must still take nothing of those messages.
 */
bool offsets_note_letters(struct sink *sink);
