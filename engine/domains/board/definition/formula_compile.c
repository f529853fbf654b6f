/*
 * Compiles a formula by recursive descent, to this grammar:
 *
 *     sum     = product { ("+" | "-") product }
 *     product = factor { ("*" | "/") factor }
 *     factor  = number | metric | "-" factor | "(" sum ")" | function "(" sum { "," sum } ")"
 */
#include "engine/domains/board/definition/formula.h"
#include "engine/values/units.h"

#include <glib.h>
#include <stdio.h>

struct parser {
    struct bytes text, metrics;
    size_t at;
    size_t depth;
    struct formula *formula;
    struct refusal *refusal;
};

static const struct function {
    const char *name;
    enum formula_op op;
} functions[] = {{"min", FORMULA_MIN}, {"max", FORMULA_MAX}, {"abs", FORMULA_ABS}};

/* Passes over spaces. Zero at the end. */
static char peek(struct parser *parser)
{
    while (parser->at < parser->text.size && g_ascii_isspace(parser->text.data[parser->at]))
        parser->at++;
    return parser->at < parser->text.size ? parser->text.data[parser->at] : 0;
}

/* The name or number that comes next, which may be empty. */
static struct bytes peek_word(struct parser *parser)
{
    peek(parser);
    struct bytes word = {parser->text.data + parser->at, 0};
    for (; parser->at + word.size < parser->text.size; word.size++) {
        char next = word.data[word.size];
        if (!g_ascii_isalnum(next) && next != '_' && next != '.')
            break;
    }
    return word;
}

static bool refuse(struct parser *parser, const char *problem, const char *subject)
{
    refusal_set(parser->refusal, HOTSHELF_INVALID, "SCORE at column %zu: %s%s", parser->at + 1,
                problem, subject);
    return false;
}

static bool refuse_next(struct parser *parser, const char *wanted)
{
    peek(parser);
    struct bytes rest = {parser->text.data + parser->at, parser->text.size - parser->at};
    char problem[80];
    snprintf(problem, sizeof problem, "expected %s, not ", wanted);
    return refuse(parser, problem, rest.size ? QUOTE(rest) : "the end");
}

static bool take(struct parser *parser, char wanted)
{
    bool there = peek(parser) == wanted;
    parser->at += there;
    return there;
}

static bool expect(struct parser *parser, char wanted)
{
    return take(parser, wanted) || refuse_next(parser, (char[]){'\'', wanted, '\'', 0});
}

static bool emit(struct parser *parser, uint8_t byte)
{
    parser->formula->code[parser->formula->size++] = byte;
    return true;
}

static bool parse_number(struct parser *parser, struct bytes word)
{
    hotshelf_decimal number;
    hotshelf_status status = parse_decimal_to(word, FORMULA_DECIMALS, &number);
    if (status)
        return refuse(parser,
                      status == HOTSHELF_OVERFLOW
                          ? "a number's digits must fit in 64 bits, unlike "
                          : "expected a number with up to 12 decimals and no exponent, not ",
                      QUOTE(word));
    parser->at += word.size;
    emit(parser, FORMULA_NUMBER);
    memcpy(parser->formula->code + parser->formula->size, &number.units, sizeof number.units);
    parser->formula->size += sizeof number.units;
    return emit(parser, number.scale);
}

static bool parse_metric(struct parser *parser, struct bytes word)
{
    struct bytes rest = parser->metrics;
    struct bytes name;
    for (uint8_t position = 0; next_in_commas(&rest, &name); position++) {
        if (bytes_equal(name, word)) {
            parser->at += word.size;
            return emit(parser, FORMULA_METRIC) && emit(parser, position);
        }
    }
    return refuse(parser, "there is no metric ", QUOTE(word));
}

static bool parse_sum(struct parser *parser);
static bool parse_factor(struct parser *parser);

/* Parses an argument, and the jump that leads past it. `more` bytes will follow the argument. */
static bool parse_skippable(struct parser *parser, enum formula_op jump, size_t more)
{
    struct formula *formula = parser->formula;
    uint16_t distance;
    emit(parser, (uint8_t)jump);
    size_t from = formula->size += sizeof distance;
    if (!expect(parser, ',') || !parse_sum(parser))
        return false;
    distance = (uint16_t)(formula->size + more - from);
    memcpy(formula->code + from - sizeof distance, &distance, sizeof distance);
    return true;
}

/* Only the argument that is chosen runs, so the other may divide by zero or overflow. */
static bool parse_if(struct parser *parser)
{
    return expect(parser, '(') && parse_sum(parser) &&
           parse_skippable(parser, FORMULA_BRANCH, 1 + sizeof(uint16_t)) &&
           parse_skippable(parser, FORMULA_JUMP, 0) && expect(parser, ')');
}

static bool parse_call(struct parser *parser, struct bytes word)
{
    if (is_word(word, "if")) {
        parser->at += word.size;
        return parse_if(parser);
    }
    for (const struct function *each = functions; each < functions + COUNT_OF(functions); each++) {
        if (!is_word(word, each->name))
            continue;
        parser->at += word.size;
        return expect(parser, '(') && parse_sum(parser) &&
               (each->op < FORMULA_ADD || (expect(parser, ',') && parse_sum(parser))) &&
               expect(parser, ')') && emit(parser, (uint8_t)each->op);
    }
    return refuse(parser, "the functions are if, min, max and abs, not ", QUOTE(word));
}

static bool parse_nested(struct parser *parser, struct bytes word)
{
    if (parser->depth == FORMULA_DEPTH_MAX)
        return refuse(parser, "a formula may nest ", G_STRINGIFY(FORMULA_DEPTH_MAX) " deep");
    parser->depth++;
    bool parsed = word.size > 0 ? parse_call(parser, word)
                  : take(parser, '-')
                      ? parse_factor(parser) && emit(parser, FORMULA_NEGATE)
                      : expect(parser, '(') && parse_sum(parser) && expect(parser, ')');
    parser->depth--;
    return parsed;
}

static bool parse_factor(struct parser *parser)
{
    struct bytes word = peek_word(parser);
    if (word.size == 0)
        return peek(parser) == '-' || peek(parser) == '('
                   ? parse_nested(parser, word)
                   : refuse_next(parser, "a number, a metric or '('");
    if (g_ascii_isdigit(word.data[0]) || word.data[0] == '.')
        return parse_number(parser, word);
    struct parser ahead = *parser;
    ahead.at += word.size;
    return peek(&ahead) == '(' ? parse_nested(parser, word) : parse_metric(parser, word);
}

static bool parse_product(struct parser *parser)
{
    bool parsed = parse_factor(parser);
    for (char sign; parsed && ((sign = peek(parser)) == '*' || sign == '/');)
        parsed = take(parser, sign) && parse_factor(parser) &&
                 emit(parser, sign == '*' ? FORMULA_MULTIPLY : FORMULA_DIVIDE);
    return parsed;
}

static bool parse_sum(struct parser *parser)
{
    bool parsed = parse_product(parser);
    for (char sign; parsed && ((sign = peek(parser)) == '+' || sign == '-');)
        parsed = take(parser, sign) && parse_product(parser) &&
                 emit(parser, sign == '+' ? FORMULA_ADD : FORMULA_SUBTRACT);
    return parsed;
}

hotshelf_status formula_compile(struct bytes text, struct bytes metrics, struct formula *formula,
                                struct refusal *refusal)
{
    if (text.size > FORMULA_TEXT_MAX)
        return refusal_set(refusal, HOTSHELF_TOO_LARGE, "SCORE has %zu bytes, and the limit is %zu",
                           text.size, FORMULA_TEXT_MAX);
    struct parser parser = {
        .text = text, .metrics = metrics, .formula = formula, .refusal = refusal};
    formula->size = 0;
    bool parsed =
        parse_sum(&parser) && (parser.at == text.size || refuse_next(&parser, "an operator"));
    return parsed ? HOTSHELF_OK : HOTSHELF_INVALID;
}

struct formula_traits formula_traits(const struct formula *formula)
{
    struct formula_traits traits = {0};
    for (const uint8_t *code = formula->code; code < formula->code + formula->size;) {
        uint8_t op = *code++;
        traits.divides |= op == FORMULA_DIVIDE;
        if (op == FORMULA_METRIC)
            traits.metrics |= 1U << *code++;
        else if (op == FORMULA_NUMBER)
            code += sizeof(int64_t) + 1;
        else if (op <= FORMULA_JUMP)
            code += sizeof(uint16_t);
    }
    return traits;
}
