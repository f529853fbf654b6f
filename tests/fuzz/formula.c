/* The input is a scale, a count of metrics, their values (8 bytes each), and a formula's text. */
#include "engine/domains/board/definition/formula.h"
#include "engine/domains/board/definition/schema.h"
#include "fuzz/formula_model.h"
#include "fuzz/fuzz.h"

#include <glib.h>

/* One name begins another, and one is also a function's. */
#define NAMES "a,b,c,d,e,f,g,h,i,j,k,l,m,a_1,A,min"
#define COLUMN_PREFIX "INVALID SCORE at column "

static void check_refusal(struct bytes text, hotshelf_status status, const char *message)
{
    INVARIANT(status == (text.size > FORMULA_TEXT_MAX ? HOTSHELF_TOO_LARGE : HOTSHELF_INVALID));
    INVARIANT(g_utf8_validate(message, -1, NULL) && !strpbrk(message, "\r\n"));
    if (status == HOTSHELF_TOO_LARGE)
        return;
    INVARIANT(g_str_has_prefix(message, COLUMN_PREFIX));
    size_t column = strtoul(message + strlen(COLUMN_PREFIX), NULL, 10);
    size_t last = g_str_has_suffix(message, "not the end") ? text.size + 1 : text.size;
    INVARIANT(column >= 1 && column <= last);
}

static void check_score(struct bytes text, const struct formula *formula, const int64_t *metrics,
                        uint8_t scale)
{
    INVARIANT(formula->size <= sizeof formula->code);
    int64_t wanted;
    struct formula_traits traits;
    bool divided_by_zero;
    struct formula_result result = formula_score(formula, metrics, scale);
    enum model_outcome outcome =
        formula_model(text, NAMES, metrics, scale, &wanted, &divided_by_zero, &traits);
    INVARIANT(result.fits == (outcome == MODEL_FITS));
    INVARIANT(outcome == MODEL_STEP_TOO_LARGE ||
              (result.score == wanted && result.divided_by_zero == divided_by_zero));
    struct formula_traits found = formula_traits(formula);
    INVARIANT(found.metrics == traits.metrics && found.divides == traits.divides);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes input = {(const char *)data, size};
    uint8_t scale = (uint8_t)(fuzz_take(&input, 1) % (SCALE_MAX + 1));
    size_t count = fuzz_take(&input, 1) % (METRICS_MAX + 1);
    int64_t metrics[METRICS_MAX] = {0};
    for (size_t i = 0; i < count; i++)
        metrics[i] = (int64_t)fuzz_take(&input, sizeof *metrics);

    struct formula formula;
    struct refusal refusal;
    hotshelf_status status = formula_compile(input, BYTES(NAMES), &formula, &refusal);
    if (status)
        check_refusal(input, status, refusal.text);
    else
        check_score(input, &formula, metrics, scale);
    return 0;
}
