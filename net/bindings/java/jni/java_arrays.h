/*
 * Requests and replies cross JNI as one byte array each, since a JNI call for every value would
 * cost more than an attached read. Numbers are in the machine's byte order.
 *
 * A request (Request.java) is a run of commands. A command is an int32 count of words, and then the
 * words. A word is an int32 size, its bytes and a NUL; or the size -1 alone, if it is unset.
 *
 * A reply (Reply.java) is a byte with its hotshelf_type, and then: an int64 or a double; int64
 * units and a byte of scale; an int32 size and the bytes; or an int32 count and the items.
 * JAVA_FAILURE has an int32 errno, and then a size and the bytes of its message.
 */
#pragma once

#include "hotshelf.h"

#include <jni.h>

#define JAVA_FAILURE 8

/* Both structs keep what is small on the stack, so that a usual call allocates nothing. */
struct java_request {
    hotshelf_value *words; /* each command's count as an integer, and then its words */
    char *bytes;
    hotshelf_value few_words[64];
    char few_bytes[320];
};

struct java_reply {
    char *bytes;
    size_t size, capacity;
    bool failed; /* it has outgrown memory, or an array */
    char few_bytes[2048];
};

/* False if it has thrown. Otherwise the request must be freed. */
bool java_request_read(JNIEnv *env, struct java_request *request, jbyteArray array, jint size,
                       jint commands);
void java_request_free(struct java_request *request);

void java_reply_init(struct java_reply *reply);
void java_reply_add(struct java_reply *reply, const hotshelf_value *value);
void java_reply_add_list(struct java_reply *reply, size_t count);

/* Adds the refusal or the failure that a result other than zero stands for. */
void java_reply_add_error(struct java_reply *reply, int result, const char *message);

/*
 * Frees the reply. Returns null if it has been copied to `array`, whose length is `capacity`, or if
 * this has thrown. Otherwise it returns a new array.
 */
jbyteArray java_reply_finish(JNIEnv *env, struct java_reply *reply, jbyteArray array,
                             jint capacity);

void java_throw(JNIEnv *env, const char *name, const char *message);
void java_throw_out_of_memory(JNIEnv *env);
