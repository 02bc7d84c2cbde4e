/* A helper for libevent. It is inline, so that base/ can be linked without that library. */
#pragma once

#include <event2/event.h>

/* Frees *event unless it is NULL, and sets it to NULL. */
static inline void event_release(struct event **event)
{
    if (*event)
        event_free(*event);
    *event = NULL;
}
