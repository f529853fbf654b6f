# The linker's options that put system.c in place.
set(wrapped_calls malloc calloc realloc aligned_alloc mmap fallocate madvise getrandom)
list(TRANSFORM wrapped_calls PREPEND LINKER:--wrap=)
