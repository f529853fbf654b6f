#include "net/bindings/java/jni/java_stack.h"

#include "net/bindings/java/jni/java_arrays.h"

#include <pthread.h>

#define ROOM_BYTES (144 << 10) /* with the JVM's guard pages */
#define UNKNOWN 1

static uintptr_t find_stack_end(void)
{
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes))
        return UNKNOWN;
    void *end;
    int error = pthread_attr_getstack(&attributes, &end, &(size_t){0});
    pthread_attr_destroy(&attributes);
    return error ? UNKNOWN : (uintptr_t)end;
}

bool java_stack_has_room(JNIEnv *env)
{
    static _Thread_local uintptr_t end;
    if (!end)
        end = find_stack_end();
    if ((uintptr_t)__builtin_frame_address(0) - end >= ROOM_BYTES)
        return true;
    java_throw(env, "java/lang/StackOverflowError", "a call of hotshelf needs 144 KiB of stack");
    return false;
}
