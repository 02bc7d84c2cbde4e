/* Tells which process a thread of the sandbox belongs to, from /proc. */
#pragma once

#include <sys/types.h>

#define PROCESS_NAME_SIZE 32

/* Returns 0 if the thread has died. */
pid_t process_of_thread(pid_t thread);
/* Gives the name of the thread's process, since a thread's own may be "libuv-worker". Returns NULL
 * if it has died. */
const char *process_name(pid_t thread, char out[PROCESS_NAME_SIZE]);
