/* Verifies the process at the other end of a control socket, as launcher/control_socket.h says.
 *
 * Call control_peer_open, which picks the nonce, and only then send that nonce. If the echo comes
 * from the peer's process ID, and the /proc folder that was opened beforehand is still alive, then
 * the folder is the sender's. */
#pragma once

#include "base/error.h"
#include <stdint.h>
#include <sys/types.h>

struct control_peer {
    int folder; /* its /proc/PID */
    pid_t pid;
    uint64_t nonce;
};

/* What each end sends to begin with. The client sends it twice: first with no echo. */
struct control_greeting {
    uint64_t nonce, echo;
};

/* Both fail with error->code EPERM for a stranger, and ECONNREFUSED for a peer that has gone. */
bool control_peer_open(struct control_peer *peer, int connection, struct error *error) MUST_USE;
/* Receives a greeting, which must echo the nonce. */
bool control_peer_verify(const struct control_peer *peer, int connection,
                         struct control_greeting *greeting, struct error *error) MUST_USE;
bool control_peer_greet(const struct control_peer *peer, int connection, uint64_t echo) MUST_USE;
void control_peer_close(struct control_peer *peer);
