/* What the two codecs share: both turn bytes into a frame of values for command_bind(). */
#pragma once

#include "engine/command/command_table.h"

#define REQUEST_BYTES_MAX (4 * MIB)
#define REQUEST_VALUES_MAX 262144
#define INLINE_BYTES_MAX (64 * KIB)
#define OPCODE_BY_NAME 0 /* the first value is the command's name */

/* Where a decoder puts what it cannot borrow from its input. It advances both pointers. */
struct arena {
    hotshelf_value *values; /* room for REQUEST_VALUES_MAX */
    char *text;             /* room for INLINE_BYTES_MAX */
};

/* Decoding pauses once this much of an arena is used. What is left has room for any request. */
#define ARENA_VALUES 1024
#define ARENA_TEXT (16 * KIB)

struct arena_memory {
    hotshelf_value values[ARENA_VALUES + REQUEST_VALUES_MAX];
    char text[ARENA_TEXT + INLINE_BYTES_MAX];
};

static inline struct arena arena_of(struct arena_memory *memory)
{
    return (struct arena){memory->values, memory->text};
}

static inline bool arena_has_room(const struct arena *arena, const struct arena_memory *memory)
{
    return arena->values <= memory->values + ARENA_VALUES &&
           arena->text <= memory->text + ARENA_TEXT;
}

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

/* If the frame has its command's name, this takes that off its values. */
static inline hotshelf_status frame_find_command(struct frame *frame,
                                                 const struct command_table *table,
                                                 const struct command **command,
                                                 struct refusal *refusal)
{
    if (frame->opcode != OPCODE_BY_NAME) {
        *command = command_table_find_opcode(table, frame->opcode);
        return *command ? HOTSHELF_OK
                        : refusal_set(refusal, HOTSHELF_ERR, "unknown command with opcode 0x%04x",
                                      frame->opcode);
    }
    if (frame->count == 0 || frame->values[0].type != HOTSHELF_BYTES)
        return refusal_set(refusal, HOTSHELF_INVALID, "opcode 0 needs a command's name first");
    struct bytes name = {frame->values[0].bytes.data, frame->values[0].bytes.size};
    frame->values++;
    frame->count--;
    *command = command_table_find_name(table, name);
    return *command ? HOTSHELF_OK : command_table_refuse_unknown(table, name, refusal);
}
