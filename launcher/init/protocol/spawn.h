/* How commands join a named sandbox. Uses only libc.
 *
 * The init's one child executes nothing. It enters the lockdown and stays as the spawner
 * (launcher/init/spawner.h), so every command shares one seccomp listener and one Landlock domain.
 * Its standard input is a channel from the host, with the messages below. For each command it forks
 * a leader (launcher/init/leader.h), which forks the command and talks to the command's own picket
 * in the messages of launch.h, as the init does in a plain run.
 *
 * A command's ID is its leader's process ID. Whatever it starts stays below that leader. */
#pragma once

#include "base/strvec.h"
#include "netns/channel.h"

enum spawn_message {
    /* From the host. */
    SPAWN_COMMAND, /* u32: a serial number; the descriptors of enum spawn_fd */
    /* From the spawner. */
    SPAWN_READY, /* descriptors: the sandbox's /dev/pts, and its /proc/net/dev */
    SPAWN_BEGUN, /* u32: the serial number; u32: the command's ID. It comes before any record */
    SPAWN_GONE,  /* u32: the ID of a command of which no process is left */
};

enum spawn_fd {
    SPAWN_FD_SPEC,    /* a file that holds the struct spawn */
    SPAWN_FD_CHANNEL, /* to the command's picket */
    SPAWN_FD_INPUT,   /* then the other two streams, those in `passed`, and the terminal if any */
    SPAWN_FD_PASSED = SPAWN_FD_INPUT + 3
};

#define SPAWN_MAX_PASSED (CHANNEL_MAX_FDS - SPAWN_FD_PASSED - 1)

/* When encoding, it borrows everything. When decoded, it owns its vectors. */
struct spawn {
    struct strvec arguments, environment, overrides;
    const char *directory;
    uint64_t ignored_signals, blocked_signals, open_files;
    uint32_t umask;
    bool has_terminal, foreground;
    int passed[SPAWN_MAX_PASSED]; /* the numbers that those descriptors get */
    size_t passed_count;
};

void spawn_encode(const struct spawn *spawn, struct buffer *out);
/* `directory` points into the cursor's bytes. Free the result even if this fails. */
bool spawn_decode(struct spawn *spawn, struct cursor *in) MUST_USE;
void spawn_free(struct spawn *spawn);
/* How many descriptors must come with it. */
size_t spawn_fd_count(const struct spawn *spawn);
