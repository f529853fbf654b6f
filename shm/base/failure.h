/* The two kinds of failure that are not a refused command. */
#pragma once

/* A system failure: a negative errno is returned, and its context is left here. */
struct failure {
    char text[1024];
};

/* Records the context followed by the text of `error`, a negative errno, and returns `error`. */
__attribute__((format(printf, 3, 4))) int fail_errno(struct failure *failure, int error,
                                                     const char *format, ...);

/* The same, for a message that is complete without the errno's text. */
__attribute__((format(printf, 3, 4))) int fail(struct failure *failure, int error,
                                               const char *format, ...);

/* A broken invariant in the writer aborts, in every build: going on could store a wrong state. */
#define INVARIANT(condition)                                                                       \
    (__builtin_expect(!!(condition), 1) ? (void)0 : fail_invariant(__FILE__, __LINE__, #condition))

_Noreturn void fail_invariant(const char *file, int line, const char *condition);
