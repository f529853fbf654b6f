/* The binary protocol, both ways. docs/protocol.md is its specification. */
#pragma once

#include "net/protocol/frame.h"

#define BINARY_FIRST_BYTE '\xb5' /* begins no RESP request, nor any UTF-8 */
#define BINARY_VERSION 1
#define BINARY_HELLO_SIZE 8
#define BINARY_REPLY_HEADER 8

extern const struct reply_format binary_format;

void binary_put_hello(struct buffer *out, uint32_t version);

/* The version in a hello, or zero if it is none. */
uint32_t binary_read_hello(const char hello[BINARY_HELLO_SIZE]);

/* A frame is begun, filled with values, and then given its length. `start` is where it began. */
size_t binary_begin_request(struct buffer *out, uint32_t id, uint16_t opcode);
size_t binary_begin_reply(struct buffer *out, uint32_t id);
void binary_end_frame(struct buffer *out, size_t start);

/* The value is bytes or a number. */
void binary_put_argument(struct buffer *out, const hotshelf_value *value);

enum decoded binary_decode_request(struct bytes input, struct arena *arena, struct frame *frame,
                                   struct refusal *refusal);

/* The size of the frame that `input` begins with, if all of it is there; else zero. */
size_t binary_frame_size(struct bytes input);

/*
 * Decodes a whole reply frame. The value, which borrows from the frame, is the first in `values`.
 * Returns 0, -EPROTO or -ENOMEM.
 */
int binary_decode_reply(struct bytes frame, uint32_t *id, struct buffer *values);
