/*
 * A board's formula, compiled to a program for a stack machine. It is evaluated exactly, in units
 * of 10^-12: in 64-bit or 128-bit integers if every intermediate value fits, and with GMP
 * otherwise.
 */
#pragma once

#include "engine/values/status.h"

#define FORMULA_TEXT_MAX KIB
#define FORMULA_DEPTH_MAX 32 /* of brackets, functions and minus signs */
#define FORMULA_DECIMALS 12
#define FORMULA_BITS_MAX 512 /* of an intermediate value; this bounds the time of an operation */

/* At each depth a term, a factor and a function's first argument may be waiting. */
#define FORMULA_STACK_MAX (3 * (FORMULA_DEPTH_MAX + 1))

enum formula_op {
    FORMULA_METRIC, /* its position follows */
    FORMULA_NUMBER, /* its units (int64_t) and decimals follow */
    FORMULA_BRANCH, /* takes a value, and jumps unless that is above zero */
    FORMULA_JUMP,   /* after either comes how far (uint16_t), counted from after that */
    FORMULA_NEGATE,
    FORMULA_ABS,
    FORMULA_ADD, /* this and the rest take two operands */
    FORMULA_SUBTRACT,
    FORMULA_MULTIPLY,
    FORMULA_DIVIDE,
    FORMULA_MIN,
    FORMULA_MAX,
};

/* A number takes ten bytes, and an operator, which must come between two of them, one. */
struct formula {
    uint16_t size;
    uint8_t code[(FORMULA_TEXT_MAX + 1) / 2 * 11];
};

/* The part of the struct that is in use. */
static inline struct bytes formula_bytes(const struct formula *formula)
{
    return (struct bytes){(const char *)formula, sizeof formula->size + formula->size};
}

/* The cost of evaluating it, in ordinary facts: one, unless it is very long. */
static inline size_t formula_effort(const struct formula *formula)
{
    return 1 + formula->size / 256U;
}

/* `metrics` are names with commas between. A refusal gives the column of the fault. */
hotshelf_status formula_compile(struct bytes text, struct bytes metrics, struct formula *formula,
                                struct refusal *refusal);

/* What a formula does, whatever the values. */
struct formula_traits {
    uint32_t metrics; /* a bit for each that it names */
    bool divides;
};

struct formula_traits formula_traits(const struct formula *formula);

struct formula_result {
    int64_t score; /* saturated, if it does not fit */
    bool fits;
    bool divided_by_zero; /* such a quotient counts as zero */
};

/* Metrics and score are in units of 10^-scale. */
struct formula_result formula_score(const struct formula *formula, const int64_t *metrics,
                                    uint8_t scale);

/* A bit for each metric that formula_score() reads on its way, which depends on each if(). */
uint32_t formula_metrics_read(const struct formula *formula, const int64_t *metrics, uint8_t scale);
