/* What the supervisor keeps for commands that have returned but left jobs running. It relays those
 * jobs' output to the terminal that started them, which they can no longer read from, and knows
 * where to tell the user about a port that they open later. `{0}` is an empty list. */
#pragma once

#include "base/buffer.h"
#include "launcher/named/linux/wire.h"
#include <sys/queue.h>

struct event_base;

LIST_HEAD(background_list, background_job);

/* Takes over the descriptors, of which any may be -1. `program` is copied. */
void background_add(struct background_list *list, struct event_base *base, uint32_t command,
                    const char *program, int fds[WIRE_FD_COUNT]);
/* Call when nothing is left of the command. */
void background_remove(struct background_list *list, uint32_t command);
/* Prints picket's name and `text` for the latest command, and returns whether it could. */
bool background_print(const struct background_list *list, const char *text);
void background_clear(struct background_list *list);
