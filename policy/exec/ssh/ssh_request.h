/* An ssh command line, read as OpenSSH reads it. Uses libc alone. */
#pragma once

#include "policy/exec/shell/shell_script.h"
#include "policy/exec/ssh/ssh_config.h"

/* Set `config` as policy/exec/ssh/ssh_config.h says, and the rest to zero. It borrows the words. */
struct ssh_request {
    struct ssh_config config; /* the options as settings, then the files */
    const char *alias;        /* the destination, without user or port; NULL if there is none */
    const char *config_file;  /* -F */
    const char *relay;        /* -W */
    const struct shell_word *command;
    size_t command_count;
    bool local;      /* it connects nowhere: -G, -Q, -V */
    bool controls;   /* it only talks to a running ssh: -O */
    bool no_session; /* it only forwards: -N */
    bool tagged;     /* it has -P */
    bool unknown;    /* an option or the destination is a word that is unknown */
    bool strange;    /* it has an option that we don't know */
};

void ssh_request_free(struct ssh_request *request);
#define AUTO_SSH_REQUEST __attribute__((cleanup(ssh_request_free)))

/* The first word is the program. Before OpenSSH 9.4, -P took no value. Set `old` to parse it that
 * way. */
void ssh_request_read(struct ssh_request *request, const struct shell_word *words, size_t count,
                      bool old);
/* Sets the destination, which is `[user@]host`. With `with_port` or a leading ssh://, it is
 * `[user@]host[:port]`. */
void ssh_request_aim(struct ssh_request *request, const char *destination, bool with_port);
/* Reads the files that ssh would. `home` is the user database's. */
void ssh_request_load(struct ssh_request *request, const char *home);
