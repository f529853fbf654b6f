/* Builds and runs commands whose arguments are plain strings. */
#pragma once

#include "net/client/typed.h"

/* A command's name and its arguments, as words_call() takes them. */
#define WORDS_OF(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Like hotshelf_call(), but takes the name and the arguments as one array that ends with null. */
int words_call(hotshelf *handle, const char *const *words, const hotshelf_value **reply);

static inline hotshelf_value words_arg(struct bytes bytes)
{
    return hotshelf_arg((hotshelf_bytes){bytes.data, bytes.size});
}
