/* Evaluates a formula in 64-bit integers, then if those overflow in 128-bit ones, and then with
 * GMP. */
#include "engine/domains/board/definition/formula.h"
#include "engine/values/units.h"
#include "shm/base/failure.h"

#include <gmp.h>

#define ONE powers_of_ten[FORMULA_DECIMALS]

/* Takes the operand of FORMULA_METRIC or FORMULA_NUMBER. */
static hotshelf_decimal take_operand(uint8_t op, const uint8_t **code, const int64_t *metrics,
                                     uint8_t scale)
{
    if (op == FORMULA_METRIC)
        return (hotshelf_decimal){metrics[*(*code)++], scale};
    hotshelf_decimal number = {.scale = (*code)[sizeof number.units]};
    memcpy(&number.units, *code, sizeof number.units);
    *code += sizeof number.units + 1;
    return number;
}

/* The same, and notes a metric in `read`. */
static hotshelf_decimal note_operand(uint8_t op, const uint8_t **code, const int64_t *metrics,
                                     uint8_t scale, uint32_t *read)
{
    *read |= op == FORMULA_METRIC ? 1U << **code : 0;
    return take_operand(op, code, metrics, scale);
}

/* Where to go on from the operand of FORMULA_BRANCH or FORMULA_JUMP. */
static const uint8_t *after_jump(uint8_t op, const uint8_t *code, bool top_is_positive)
{
    uint16_t distance;
    memcpy(&distance, code, sizeof distance);
    return code + sizeof distance + (op == FORMULA_BRANCH && top_is_positive ? 0 : distance);
}

/* Converts to units of 10^-12. The result is always under 2^103. */
static int128 widen(hotshelf_decimal number)
{
    return (int128)number.units * powers_of_ten[FORMULA_DECIMALS - number.scale];
}

/* Rounds half away from zero. Neither may be the lowest 128-bit number. */
static inline int128 divide(int128 dividend, int128 divisor)
{
    bool negative = (dividend < 0) != (divisor < 0);
    uint128 below = (uint128)(divisor < 0 ? -divisor : divisor);
    uint128 above = (uint128)(dividend < 0 ? -dividend : dividend) + below / 2;
    int128 quotient =
        (above | below) >> 64 ? (int128)(above / below) : (uint64_t)above / (uint64_t)below;
    return negative ? -quotient : quotient;
}

/* In 64 bits, a value keeps only the decimals that it needs. So only a quotient has to be rounded.
 */

static inline bool narrow_align(hotshelf_decimal *number, uint8_t scale)
{
    if (number->scale >= scale)
        return true;
    int64_t factor = powers_of_ten[scale - number->scale];
    number->scale = scale;
    return !__builtin_mul_overflow(number->units, factor, &number->units);
}

static inline bool narrow_divide(hotshelf_decimal *left, hotshelf_decimal right)
{
    if (right.units == 0 || right.scale > SCALE_MAX)
        return false;
    int128 quotient = divide(widen(*left) * powers_of_ten[right.scale], right.units);
    *left = (hotshelf_decimal){(int64_t)quotient, FORMULA_DECIMALS};
    return left->units == quotient;
}

ALWAYS_INLINE bool narrow_combine(uint8_t op, hotshelf_decimal *left, hotshelf_decimal right)
{
    if (op == FORMULA_MULTIPLY) {
        left->scale = (uint8_t)(left->scale + right.scale);
        return left->scale <= FORMULA_DECIMALS &&
               !__builtin_mul_overflow(left->units, right.units, &left->units);
    }
    if (op == FORMULA_DIVIDE)
        return narrow_divide(left, right);
    if (!narrow_align(left, right.scale) || !narrow_align(&right, left->scale))
        return false;
    if (op == FORMULA_ADD)
        return !__builtin_add_overflow(left->units, right.units, &left->units);
    if (op == FORMULA_SUBTRACT)
        return !__builtin_sub_overflow(left->units, right.units, &left->units);
    left->units = (right.units < left->units) == (op == FORMULA_MIN) ? right.units : left->units;
    return true;
}

/* It also gives up on a division by zero, and on a product of over 12 decimals. */
static bool run_narrow(const struct formula *formula, const int64_t *metrics, uint8_t scale,
                       int64_t *score)
{
    hotshelf_decimal stack[FORMULA_STACK_MAX];
    hotshelf_decimal *waiting = stack;
    hotshelf_decimal top = {0};
    for (const uint8_t *code = formula->code, *end = code + formula->size; code < end;) {
        uint8_t op = *code++;
        hotshelf_decimal right = top;
        if (op <= FORMULA_NUMBER) {
            right = take_operand(op, &code, metrics, scale);
            if (code == end || *code < FORMULA_ADD) {
                *waiting++ = top;
                top = right;
                continue;
            }
            op = *code++;
        } else if (op <= FORMULA_JUMP) {
            INVARIANT(waiting > stack);
            code = after_jump(op, code, top.units > 0);
            top = op == FORMULA_BRANCH ? *--waiting : top;
            continue;
        } else if (op < FORMULA_ADD) {
            if ((op == FORMULA_NEGATE || top.units < 0) &&
                __builtin_sub_overflow(0, top.units, &top.units))
                return false;
            continue;
        } else {
            INVARIANT(waiting > stack);
            top = *--waiting;
        }
        if (!narrow_combine(op, &top, right))
            return false;
    }
    if (!narrow_align(&top, scale))
        return false;
    *score = (int64_t)divide(top.units, powers_of_ten[top.scale - scale]);
    return true;
}

/* Whether it is far enough from the limits that a sum or a negation cannot overflow. */
static bool has_headroom(int128 number)
{
    return number >> 125 == 0 || number >> 125 == -1;
}

static inline bool scale_by(int128 *number, int128 factor, int128 divisor)
{
    if (__builtin_mul_overflow(*number, factor, number) || !has_headroom(*number))
        return false;
    if (divisor != 1)
        *number = divisor == 0 ? 0 : divide(*number, divisor);
    return true;
}

static bool combine(uint8_t op, int128 *left, int128 right, bool *divided_by_zero)
{
    switch (op) {
    case FORMULA_ADD:
        return has_headroom(*left += right);
    case FORMULA_SUBTRACT:
        return has_headroom(*left -= right);
    case FORMULA_MULTIPLY:
        return scale_by(left, right, ONE);
    case FORMULA_DIVIDE:
        *divided_by_zero |= right == 0;
        return scale_by(left, ONE, right);
    default:
        *left = (right < *left) == (op == FORMULA_MIN) ? right : *left;
        return true;
    }
}

/*
 * A direct factor or divisor is not widened first, which keeps most products within 64 bits or
 * spares them a division.
 */
static bool combine_with_operand(uint8_t op, int128 *left, hotshelf_decimal right,
                                 bool *divided_by_zero)
{
    if (op == FORMULA_MULTIPLY)
        return scale_by(left, right.units, powers_of_ten[right.scale]);
    if (op == FORMULA_DIVIDE && right.units != 0)
        return scale_by(left, powers_of_ten[right.scale], right.units);
    return combine(op, left, widen(right), divided_by_zero);
}

static bool run_wide(const struct formula *formula, const int64_t *metrics, uint8_t scale,
                     int128 *score, bool *divided_by_zero, uint32_t *read)
{
    int128 stack[FORMULA_STACK_MAX];
    size_t waiting = 0;
    int128 top = 0;
    const uint8_t *end = formula->code + formula->size;
    for (const uint8_t *code = formula->code; code < end;) {
        uint8_t op = *code++;
        if (op <= FORMULA_NUMBER) {
            hotshelf_decimal operand = note_operand(op, &code, metrics, scale, read);
            if (code == end || *code < FORMULA_ADD) {
                stack[waiting++] = top;
                top = widen(operand);
            } else if (!combine_with_operand(*code++, &top, operand, divided_by_zero)) {
                return false;
            }
        } else if (op <= FORMULA_JUMP) {
            INVARIANT(waiting > 0);
            code = after_jump(op, code, top > 0);
            top = op == FORMULA_BRANCH ? stack[--waiting] : top;
        } else if (op < FORMULA_ADD) {
            top = op == FORMULA_NEGATE || top < 0 ? -top : top;
        } else {
            int128 right = top;
            INVARIANT(waiting > 0);
            top = stack[--waiting];
            if (!combine(op, &top, right, divided_by_zero))
                return false;
        }
    }
    *score = divide(top, powers_of_ten[FORMULA_DECIMALS - scale]);
    return true;
}

static void big_set(mpz_t big, int128 number)
{
    mpz_set_si(big, (int64_t)(number >> 64));
    mpz_mul_2exp(big, big, 64);
    mpz_add_ui(big, big, (uint64_t)number);
}

/* Overwrites the divisor. */
static void big_divide(mpz_t dividend, mpz_t divisor)
{
    int sign = mpz_sgn(dividend) * mpz_sgn(divisor);
    if (sign != 0) {
        mpz_abs(divisor, divisor);
        mpz_abs(dividend, dividend);
        mpz_mul_2exp(dividend, dividend, 1);
        mpz_add(dividend, dividend, divisor);
        mpz_mul_2exp(divisor, divisor, 1);
        mpz_tdiv_q(dividend, dividend, divisor);
    }
    mpz_mul_si(dividend, dividend, sign);
}

static void big_combine(uint8_t op, mpz_t left, mpz_t right)
{
    if (op == FORMULA_ADD) {
        mpz_add(left, left, right);
    } else if (op == FORMULA_SUBTRACT) {
        mpz_sub(left, left, right);
    } else if (op == FORMULA_MULTIPLY) {
        mpz_mul(left, left, right);
        mpz_set_si(right, ONE);
        big_divide(left, right);
    } else if (op == FORMULA_DIVIDE) {
        mpz_mul_si(left, left, ONE);
        big_divide(left, right);
    } else if ((mpz_cmp(right, left) < 0) == (op == FORMULA_MIN)) {
        mpz_swap(left, right);
    }
}

/* Clamps a number that is too large, and then returns false. */
static bool big_bound(mpz_t big)
{
    if (mpz_sizeinbase(big, 2) <= FORMULA_BITS_MAX)
        return true;
    mpz_set_si(big, mpz_sgn(big));
    mpz_mul_2exp(big, big, FORMULA_BITS_MAX);
    return false;
}

static struct formula_result run_big(const struct formula *formula, const int64_t *metrics,
                                     uint8_t scale, uint32_t *read)
{
    struct formula_result result = {.fits = true};
    mpz_t stack[FORMULA_STACK_MAX + 1];
    for (size_t i = 0; i < COUNT_OF(stack); i++)
        mpz_init(stack[i]);
    size_t top = 0;
    for (const uint8_t *code = formula->code; code < formula->code + formula->size;) {
        uint8_t op = *code++;
        if (op <= FORMULA_NUMBER) {
            big_set(stack[++top], widen(note_operand(op, &code, metrics, scale, read)));
        } else if (op <= FORMULA_JUMP) {
            code = after_jump(op, code, mpz_sgn(stack[top]) > 0);
            top -= op == FORMULA_BRANCH;
        } else if (op >= FORMULA_ADD) {
            top--;
            result.divided_by_zero |= op == FORMULA_DIVIDE && mpz_sgn(stack[top + 1]) == 0;
            big_combine(op, stack[top], stack[top + 1]);
            result.fits &= big_bound(stack[top]);
        } else if (op == FORMULA_NEGATE || mpz_sgn(stack[top]) < 0) {
            mpz_neg(stack[top], stack[top]);
        }
    }
    mpz_set_si(stack[0], powers_of_ten[FORMULA_DECIMALS - scale]);
    big_divide(stack[1], stack[0]);
    bool narrow = mpz_fits_slong_p(stack[1]);
    result.fits &= narrow;
    result.score = narrow ? mpz_get_si(stack[1]) : mpz_sgn(stack[1]) < 0 ? INT64_MIN : INT64_MAX;
    for (size_t i = 0; i < COUNT_OF(stack); i++)
        mpz_clear(stack[i]);
    return result;
}

__attribute__((noinline)) static struct formula_result
run_any(const struct formula *formula, const int64_t *metrics, uint8_t scale, uint32_t *read)
{
    int128 exact;
    bool divided_by_zero = false;
    if (!run_wide(formula, metrics, scale, &exact, &divided_by_zero, read))
        return run_big(formula, metrics, scale, read);
    return (struct formula_result){saturate(exact), saturate(exact) == exact, divided_by_zero};
}

struct formula_result formula_score(const struct formula *formula, const int64_t *metrics,
                                    uint8_t scale)
{
    if (formula->size == 2) /* a metric alone */
        return (struct formula_result){.score = metrics[formula->code[1]], .fits = true};
    int64_t score;
    if (run_narrow(formula, metrics, scale, &score))
        return (struct formula_result){.score = score, .fits = true};
    return run_any(formula, metrics, scale, &(uint32_t){0});
}

uint32_t formula_metrics_read(const struct formula *formula, const int64_t *metrics, uint8_t scale)
{
    uint32_t read = 0;
    run_any(formula, metrics, scale, &read);
    return read;
}
