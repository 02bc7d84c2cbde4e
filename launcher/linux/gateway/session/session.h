/* picket-ssh serves one connection to the SSH gateway, outside the sandbox:
 *
 *     the shim --- request ---> picket-ssh: finds the real host and its jumps, runs ssh
 *              --- input -----> the guard ---> ssh ---> a socket from the dialer ---> the server
 *              <-- output, errors ------------ ssh
 *
 * picket-ssh has the user's rights, and reads only the request's fixed fields. The guard parses the
 * remote command and, for a push or a read-only transfer, the input. The dialer speaks to name
 * servers and parent proxies. Both are confined children, and neither has the user's environment.
 * The process group ends as a whole, when ssh exits or the client or picket goes away. */
#pragma once

#include "launcher/init/protocol/ssh_gateway.h"
#include "netns/channel.h"
#include "policy/core/record.h"
#include "policy/ruleset.h"
#include <sys/types.h>

struct ssh_session {
    int client;
    struct ruleset ruleset; /* with no rules on paths */
    struct sink sink;
    const char *ssh;          /* the program */
    const char **environment; /* for ssh, with SPARE_VARIABLES free places before it */
    struct gateway_request request;
    pid_t resized; /* who is told that the terminal's size has changed, or 0 */
};

#define SPARE_VARIABLES 3

/* Sends a message to picket. If that fails, the session ends. */
void session_tell(uint8_t type, const struct buffer *body);
void session_tell_record(uint8_t type, const struct record *record);
/* Records a denial, and describes it for the command: what was refused, and why. The summary
 * has the remedy. */
void session_deny(const struct record *record, struct error *line);
/* Gives the client its exit status and a last line, which may be NULL, and ends every process. */
_Noreturn void session_end(const struct ssh_session *session, uint8_t status, const char *line);

/* Waits until one of two descriptors is readable, and returns it. `other` may be -1. */
int session_await(const struct ssh_session *session, int fd, int other);

/* What a confined child answers. */
enum worker_answer {
    WORKER_AGREES,
    WORKER_REFUSES /* with a line for the command */
};

typedef bool session_worker(const struct ssh_session *session, void *argument, int link,
                            struct error *error);

struct worker_job {
    session_worker *work; /* sends WORKER_AGREES on `link` and may go on, or fails before that */
    void *argument;
    int kept[4]; /* the descriptors that the child keeps beside its channels; -1 for none */
};

/* Forks a child for the job, and waits until it agrees or refuses. */
bool session_run_worker(const struct ssh_session *session, const struct worker_job *job,
                        struct message *answer, struct error *error) MUST_USE;
/* Closes every descriptor above the standard ones, except these. */
void session_keep_only(const int *fds, size_t count);
