#include "net/bindings/java/jni/java_arrays.h"

#include <stdlib.h>

#define WORD_BYTES_MIN sizeof(int32_t)
#define ARRAY_BYTES_MAX ((size_t)INT32_MAX - 8)

void java_throw(JNIEnv *env, const char *name, const char *message)
{
    jclass type = (*env)->FindClass(env, name);
    if (type)
        (*env)->ThrowNew(env, type, message);
}

void java_throw_out_of_memory(JNIEnv *env)
{
    java_throw(env, "java/lang/OutOfMemoryError", "no room for a request or a reply of hotshelf");
}

struct input {
    const char *at, *end;
};

static bool take_int32(struct input *input, int32_t *number)
{
    if ((size_t)(input->end - input->at) < sizeof *number)
        return false;
    memcpy(number, input->at, sizeof *number);
    input->at += sizeof *number;
    return true;
}

static bool take_word(struct input *input, hotshelf_value *word)
{
    int32_t size;
    if (!take_int32(input, &size) || size >= input->end - input->at)
        return false;
    *word =
        hotshelf_arg(size < 0 ? (hotshelf_bytes){0} : (hotshelf_bytes){input->at, (size_t)size});
    input->at += size < 0 ? 0 : size + 1;
    return size < 0 || input->at[-1] == '\0';
}

static bool take_commands(struct input input, hotshelf_value *words, jint commands)
{
    for (; commands > 0; commands--) {
        int32_t count;
        if (!take_int32(&input, &count) || count < 1)
            return false;
        *words++ = hotshelf_arg_integer(count);
        for (hotshelf_value word; count > 0; count--, *words++ = word)
            if (!take_word(&input, &word))
                return false;
    }
    return input.at == input.end;
}

bool java_request_read(JNIEnv *env, struct java_request *request, jbyteArray array, jint size,
                       jint commands)
{
    size_t words_size = (size_t)size / WORD_BYTES_MIN * sizeof *request->words;
    request->bytes =
        (size_t)size <= sizeof request->few_bytes ? request->few_bytes : malloc((size_t)size);
    request->words =
        words_size <= sizeof request->few_words ? request->few_words : malloc(words_size);
    if (!request->bytes || !request->words) {
        java_throw_out_of_memory(env);
    } else {
        (*env)->GetByteArrayRegion(env, array, 0, size, (jbyte *)request->bytes);
        if (!(*env)->ExceptionCheck(env)) {
            struct input input = {request->bytes, request->bytes + size};
            if (take_commands(input, request->words, commands))
                return true;
            java_throw(env, "java/lang/IllegalArgumentException", "the request is malformed");
        }
    }
    java_request_free(request);
    return false;
}

void java_request_free(struct java_request *request)
{
    if (request->bytes != request->few_bytes)
        free(request->bytes);
    if (request->words != request->few_words)
        free(request->words);
}

void java_reply_init(struct java_reply *reply)
{
    reply->bytes = reply->few_bytes;
    reply->size = 0;
    reply->capacity = sizeof reply->few_bytes;
    reply->failed = false;
}

static bool grow(struct java_reply *reply, size_t more)
{
    bool is_few = reply->bytes == reply->few_bytes;
    size_t capacity = 2 * (reply->size + more);
    bool may_grow = !reply->failed && reply->size + more <= ARRAY_BYTES_MAX;
    capacity = capacity < ARRAY_BYTES_MAX ? capacity : ARRAY_BYTES_MAX;
    char *bytes = may_grow ? realloc(is_few ? NULL : reply->bytes, capacity) : NULL;
    if (!bytes) {
        reply->failed = true;
        return false;
    }
    reply->bytes = is_few ? memcpy(bytes, reply->few_bytes, reply->size) : bytes;
    reply->capacity = capacity;
    return true;
}

static inline void put(struct java_reply *reply, const void *data, size_t size)
{
    if (size == 0 || (size > reply->capacity - reply->size && !grow(reply, size)))
        return;
    memcpy(reply->bytes + reply->size, data, size);
    reply->size += size;
}

static void put_int32(struct java_reply *reply, size_t number)
{
    put(reply, &(int32_t){(int32_t)number}, sizeof(int32_t));
}

static void put_bytes(struct java_reply *reply, hotshelf_bytes bytes)
{
    put_int32(reply, bytes.size);
    put(reply, bytes.data, bytes.size);
}

void java_reply_add(struct java_reply *reply, const hotshelf_value *value)
{
    put(reply, &(uint8_t){(uint8_t)value->type}, 1);
    switch (value->type) {
    case HOTSHELF_NULL:
        break;
    case HOTSHELF_INTEGER:
        put(reply, &value->integer, sizeof value->integer);
        break;
    case HOTSHELF_REAL:
        put(reply, &value->real, sizeof value->real);
        break;
    case HOTSHELF_DECIMAL:
        put(reply, &value->decimal.units, sizeof value->decimal.units);
        put(reply, &value->decimal.scale, 1);
        break;
    case HOTSHELF_BYTES:
    case HOTSHELF_ERROR:
        put_bytes(reply, value->bytes);
        break;
    case HOTSHELF_LIST:
    case HOTSHELF_MAP:
        put_int32(reply, value->list.count);
        for (size_t i = 0; i < value->list.count * (value->type == HOTSHELF_MAP ? 2 : 1); i++)
            java_reply_add(reply, &value->list.items[i]);
        break;
    }
}

void java_reply_add_list(struct java_reply *reply, size_t count)
{
    put(reply, &(uint8_t){HOTSHELF_LIST}, 1);
    put_int32(reply, count);
}

void java_reply_add_error(struct java_reply *reply, int result, const char *message)
{
    put(reply, &(uint8_t){result > 0 ? HOTSHELF_ERROR : JAVA_FAILURE}, 1);
    if (result < 0)
        put_int32(reply, (size_t)-result);
    put_bytes(reply, hotshelf_str(message));
}

jbyteArray java_reply_finish(JNIEnv *env, struct java_reply *reply, jbyteArray array, jint capacity)
{
    jbyteArray larger = NULL;
    jsize size = (jsize)reply->size;
    if (reply->failed)
        java_throw_out_of_memory(env);
    else if (size <= capacity || (array = larger = (*env)->NewByteArray(env, size)))
        (*env)->SetByteArrayRegion(env, array, 0, size, (const jbyte *)reply->bytes);
    if (reply->bytes != reply->few_bytes)
        free(reply->bytes);
    return larger;
}
