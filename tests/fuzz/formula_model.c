#include "fuzz/formula_model.h"

#include "engine/values/units.h"
#include "shm/base/failure.h"

#include <ctype.h>
#include <gmp.h>

#define ONE powers_of_ten[FORMULA_DECIMALS]

struct model {
    const char *at; /* terminated */
    const char *names;
    const int64_t *metrics;
    uint8_t scale;
    bool too_large, divided_by_zero;
    struct formula_traits traits;
};

static char next(struct model *model)
{
    while (*model->at && strchr(" \t\n\f\r", *model->at))
        model->at++;
    return *model->at;
}

static bool take(struct model *model, char wanted)
{
    bool there = next(model) == wanted;
    model->at += there;
    return there;
}

/* Rounds half away from zero, and gives zero for a divisor of zero. */
static void divide(mpz_t number, const mpz_t divisor)
{
    int sign = mpz_sgn(number) * mpz_sgn(divisor);
    if (sign == 0) {
        mpz_set_si(number, 0);
        return;
    }
    mpz_t twice_left;
    mpz_init(twice_left);
    mpz_tdiv_qr(number, twice_left, number, divisor);
    mpz_mul_si(twice_left, twice_left, 2);
    if (mpz_cmpabs(twice_left, divisor) >= 0)
        (sign > 0 ? mpz_add_ui : mpz_sub_ui)(number, number, 1);
    mpz_clear(twice_left);
}

static void read_number(struct model *model, mpz_t value)
{
    mpz_set_si(value, 0);
    for (; isdigit(*model->at); model->at++) {
        mpz_mul_si(value, value, 10);
        mpz_add_ui(value, value, (unsigned long)((*model->at - '0') * ONE));
    }
    model->at += *model->at == '.';
    for (int64_t place = ONE / 10; isdigit(*model->at); model->at++, place /= 10) {
        INVARIANT(place > 0 || *model->at == '0');
        mpz_add_ui(value, value, (unsigned long)((*model->at - '0') * place));
    }
}

static void read_metric(struct model *model, struct bytes word, mpz_t value)
{
    struct bytes names = bytes_of(model->names);
    const int64_t *metric = model->metrics;
    for (struct bytes name;; metric++) {
        INVARIANT(next_in_commas(&names, &name));
        if (bytes_equal(name, word))
            break;
    }
    model->traits.metrics |= 1U << (metric - model->metrics);
    mpz_set_si(value, *metric);
    mpz_mul_si(value, value, ONE / powers_of_ten[model->scale]);
}

static void read_chain(struct model *model, mpz_t value, bool is_sum);

/* Leaves no trace of an argument that is not chosen, but for what it names. */
static void read_choice(struct model *model, mpz_t value, bool is_chosen)
{
    INVARIANT(take(model, ','));
    struct model before = *model;
    mpz_t argument;
    mpz_init(argument);
    read_chain(model, argument, true);
    if (is_chosen) {
        mpz_set(value, argument);
    } else {
        model->too_large = before.too_large;
        model->divided_by_zero = before.divided_by_zero;
    }
    mpz_clear(argument);
}

/* From after the opening bracket. With no function's name, the brackets only group. */
static void read_brackets(struct model *model, struct bytes name, mpz_t value)
{
    read_chain(model, value, true);
    if (is_word(name, "abs")) {
        mpz_abs(value, value);
    } else if (is_word(name, "if")) {
        bool holds = mpz_sgn(value) > 0;
        read_choice(model, value, holds);
        read_choice(model, value, !holds);
    } else if (name.size > 0) {
        INVARIANT((is_word(name, "min") || is_word(name, "max")) && take(model, ','));
        mpz_t other;
        mpz_init(other);
        read_chain(model, other, true);
        if (is_word(name, "min") ? mpz_cmp(other, value) < 0 : mpz_cmp(other, value) > 0)
            mpz_set(value, other);
        mpz_clear(other);
    }
    INVARIANT(take(model, ')'));
}

static void read_factor(struct model *model, mpz_t value)
{
    if (take(model, '-')) {
        read_factor(model, value);
        mpz_neg(value, value);
        return;
    }
    if (isdigit(*model->at) || *model->at == '.') {
        read_number(model, value);
        return;
    }
    struct bytes word = {model->at, 0};
    for (; isalnum(*model->at) || *model->at == '_'; model->at++)
        word.size++;
    if (take(model, '('))
        read_brackets(model, word, value);
    else
        read_metric(model, word, value);
}

/* Overwrites `right`. */
static void apply(char sign, mpz_t left, mpz_t right)
{
    if (sign == '+') {
        mpz_add(left, left, right);
    } else if (sign == '-') {
        mpz_sub(left, left, right);
    } else if (sign == '*') {
        mpz_mul(left, left, right);
        mpz_set_si(right, ONE);
        divide(left, right);
    } else {
        mpz_mul_si(left, left, ONE);
        divide(left, right);
    }
}

static void read_link(struct model *model, mpz_t value, bool of_sum)
{
    if (of_sum)
        read_chain(model, value, false);
    else
        read_factor(model, value);
}

/* A sum of products, or a product of factors. */
static void read_chain(struct model *model, mpz_t value, bool is_sum)
{
    read_link(model, value, is_sum);
    mpz_t right;
    mpz_init(right);
    for (char sign; (sign = next(model)) && strchr(is_sum ? "+-" : "*/", sign);) {
        model->at++;
        read_link(model, right, is_sum);
        model->traits.divides |= sign == '/';
        model->divided_by_zero |= sign == '/' && mpz_sgn(right) == 0;
        apply(sign, value, right);
        model->too_large |= mpz_sizeinbase(value, 2) > FORMULA_BITS_MAX;
    }
    mpz_clear(right);
}

enum model_outcome formula_model(struct bytes text, const char *names, const int64_t *metrics,
                                 uint8_t scale, int64_t *score, bool *divided_by_zero,
                                 struct formula_traits *traits)
{
    char copy[FORMULA_TEXT_MAX + 1] = "";
    INVARIANT(text.size < sizeof copy);
    bytes_copy(copy, text);
    struct model model = {copy, names, metrics, scale};
    mpz_t value, unit;
    mpz_init(value);
    read_chain(&model, value, true);
    INVARIANT(model.at == copy + text.size);

    mpz_init_set_si(unit, ONE / powers_of_ten[scale]);
    divide(value, unit);
    bool fits = mpz_fits_slong_p(value);
    *score = fits ? mpz_get_si(value) : mpz_sgn(value) < 0 ? INT64_MIN : INT64_MAX;
    *divided_by_zero = model.divided_by_zero;
    *traits = model.traits;
    mpz_clears(value, unit, NULL);
    return model.too_large ? MODEL_STEP_TOO_LARGE : fits ? MODEL_FITS : MODEL_SCORE_TOO_LARGE;
}
