/* A front thread's loop. messages.h says what it does. */
#pragma once

/* For pthread_create(), with a struct front whose fields for the writer, and outbox, are set. */
void *front_run(void *context);
