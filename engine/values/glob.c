#include "engine/values/glob.h"

/*
 * `*at` is just inside the bracket, and ends up after the set, which the pattern's end also closes.
 */
static bool in_set(struct bytes pattern, size_t *at, char byte)
{
    bool negated = *at < pattern.size && pattern.data[*at] == '^';
    bool found = false;
    for (*at += negated; *at < pattern.size;) {
        const char *next = pattern.data + *at;
        size_t left = pattern.size - *at;
        if (next[0] == ']') {
            ++*at;
            break;
        }
        if (next[0] == '\\' && left >= 2) {
            found |= byte == next[1];
            *at += 2;
        } else if (left >= 3 && next[1] == '-') {
            found |= byte >= MIN(next[0], next[2]) && byte <= MAX(next[0], next[2]);
            *at += 3;
        } else {
            found |= byte == next[0];
            ++*at;
        }
    }
    return found != negated;
}

/* Takes what stands for one byte off the pattern. */
static bool take_one(struct bytes pattern, size_t *at, char byte)
{
    char first = pattern.data[(*at)++];
    if (first == '[')
        return in_set(pattern, at, byte);
    if (first == '\\' && *at < pattern.size)
        return pattern.data[(*at)++] == byte;
    return first == '?' || first == byte;
}

/* After a mismatch only the latest star takes another byte, so the cost is at most a product. */
bool glob_matches(struct bytes pattern, struct bytes text, size_t *work)
{
    size_t at = 0;
    size_t after_star = 0;
    size_t star_took_to = 0;
    for (size_t read = 0; read < text.size; ++*work) {
        size_t before = at;
        if (at < pattern.size && pattern.data[at] == '*') {
            after_star = ++at;
            star_took_to = read;
        } else if (at < pattern.size && take_one(pattern, &at, text.data[read])) {
            *work += at - before;
            read++;
        } else if (after_star > 0) {
            *work += at - before;
            at = after_star;
            read = ++star_took_to;
        } else {
            return false;
        }
    }
    while (at < pattern.size && pattern.data[at] == '*')
        at++;
    return at == pattern.size;
}
