/* What the two codecs share: both turn bytes into a frame of values for command_bind(). */
#pragma once

#include "engine/command/command.h"

#define REQUEST_BYTES_MAX (4 * MIB)
#define REQUEST_VALUES_MAX 262144
#define INLINE_BYTES_MAX (64 * KIB)
#define OPCODE_BY_NAME 0 /* the first value is the command's name */

/* Where a decoder puts what it cannot borrow from its input. It advances both pointers. */
struct arena {
    hotshelf_value *values; /* room for REQUEST_VALUES_MAX */
    char *text;             /* room for INLINE_BYTES_MAX */
};

struct frame {
    size_t size; /* in the input */
    uint32_t id;
    uint16_t opcode;
    hotshelf_value *values;
    size_t count;
};

enum decoded {
    DECODED_PARTIAL, /* more input is needed */
    DECODED_REQUEST,
    DECODED_NOTHING, /* a frame to pass over without a reply */
    DECODED_REFUSED, /* a bad frame, but its end is known and the next can be read */
    DECODED_BROKEN,  /* nothing more can be read from this stream */
};
