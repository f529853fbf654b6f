/*
 * A fact is a change that has been decided: "grant 77 of C to U on day D". Facts are what the log
 * stores, and applying one is the only way in which the state changes. They speak of names and
 * numbers, never of places in the segment.
 *
 * A fact is stored as its code (one byte), its number of fields (one byte), then the fields:
 *
 *     number   zigzag LEB128; UNSET is 0, and every other value is stored one higher
 *     text     LEB128 of its size plus one, then the bytes; 0 for none
 *     numbers  LEB128 of a bit for each of 16 places that has one, then those, as numbers
 *
 * A later release may add fields at the end. Those that an old fact lacks read as UNSET or none.
 * A member of a fact's struct that is no field is a hint to `apply`, and is zero in recovery.
 */
#pragma once

#include "engine/values/units.h"
#include "shm/containers/text.h"

#define FACT_SIZE_MAX (16 * KIB)
#define FACT_CODES 0x80 /* the codes from here on are for records that only checkpoints have */
#define FACT_STRUCT_MAX 640
#define FACT_NUMBERS_MAX 16

struct state;
struct loader;
struct event_form;
struct probe;
struct root;

enum fact_field_kind {
    FACT_FIELD_NUMBER,   /* an int64_t from `min` to `max` */
    FACT_FIELD_OPTIONAL, /* the same, or UNSET */
    FACT_FIELD_NAME,     /* a struct bytes of up to 512 */
    FACT_FIELD_TEXT,     /* a struct bytes of up to `max`, or none */
    FACT_FIELD_NUMBERS,  /* a struct fact_numbers, each from `min` to `max` */
};

struct fact_numbers {
    uint32_t given; /* a bit for each */
    int64_t each[FACT_NUMBERS_MAX];
};

static inline void fact_numbers_set(struct fact_numbers *numbers, int position, int64_t number)
{
    numbers->given |= 1U << position;
    numbers->each[position] = number;
}

struct fact_field {
    enum fact_field_kind kind;
    size_t offset;
    int64_t min, max;
};

/* clang-format off */
#define FACT_NUMBER(type, member, min, max) {FACT_FIELD_NUMBER, offsetof(type, member), min, max}
#define FACT_OPTIONAL(type, member, min, max) {FACT_FIELD_OPTIONAL, offsetof(type, member), min, max}
#define FACT_NUMBERS(type, member, min, max) {FACT_FIELD_NUMBERS, offsetof(type, member), min, max}
#define FACT_NAME(type, member) {FACT_FIELD_NAME, offsetof(type, member), 0, SHM_NAME_MAX}
#define FACT_OPTIONAL_NAME(type, member) {FACT_FIELD_TEXT, offsetof(type, member), 0, SHM_NAME_MAX}
#define FACT_TEXT(type, member) {FACT_FIELD_TEXT, offsetof(type, member), 0, TEXT_MAX}
/* clang-format on */
#define FIELDS(array) .fields = (array), .field_count = COUNT_OF(array)

/* See fact_codec.h. `take` is for a fact that has all its fields. */
struct fact_codec {
    uint8_t *(*put)(const void *fact, uint8_t *out);
    bool (*take)(struct bytes *input, void *fact);
};

struct fact_type {
    /*
     * Never reused or changed. The high four bits are the domain's number, until it has used those
     * sixteen; then it takes any free code from 0x70 or 0x01 on. build/tests/list-codes prints
     * them.
     */
    uint8_t code;
    const struct fact_field *fields;
    uint8_t field_count;
    /* One step of the heap's. False if the fact does not fit the state, as in a damaged log. */
    bool (*apply)(struct state *state, const void *fact);
    const struct event_form *event; /* if it is announced; see events/topics.h */
    /* Optional: in recovery, starts a probe for what `apply` will look up. */
    void (*probe)(struct probe *probe, struct view *view, const struct root *root);

    /* In place of `apply`, for a record that only checkpoints have: see loader.h. */
    bool (*load)(struct loader *loader, const void *record);
    bool is_indexed; /* its first field is a name for the loader's index */

    uint8_t effort; /* if applying it costs as much as several usual facts: how many */
    const struct fact_codec *codec; /* optional, and only for speed */
};

/* Writes at most FACT_SIZE_MAX bytes, and returns how many. */
size_t fact_encode(const struct fact_type *type, const void *fact, uint8_t *out);

/*
 * Takes a fact of `type` off the front of `input`, into a struct whose text points into the input.
 * Returns 0, -EBADMSG, or -ENOTSUP if it has fields that this release does not know.
 */
int fact_decode(const struct fact_type *type, struct bytes *input, void *fact);
