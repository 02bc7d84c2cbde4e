/* The steps that come before the command starts, each of which needs a socket in the sandbox. They
 * run in the order in which they were added, and a step may add more. The caller owns the struct.
 */
#pragma once

#include "netns/linux/socket_client.h"

/* A step owns `fd`, which is -1, with errno set, if no socket could be made. Returning false aborts
 * the set-up. */
typedef bool setup_step(void *argument, int fd, struct error *error);

struct setup {
    struct socket_client *socket_client;
    /* One of these is called, once, unless the sandbox ends first. */
    void (*done)(void *argument);
    void (*failed)(void *argument, const struct error *error);
    void *argument;
    size_t pending;
    bool abandoned;
};

bool setup_add(struct setup *setup, enum socket_kind kind, setup_step *step, void *argument,
               struct error *error) MUST_USE;
