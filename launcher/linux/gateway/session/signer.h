/* The agent that the sandbox sees under ssh.allowSigning. It passes two requests on to the user's:
 * to list the keys, and to sign for git. A child that is confined as the guard is reads them. */
#pragma once

#include "launcher/linux/gateway/session/session.h"

/* Returns when the client has finished. */
bool signer_serve(struct ssh_session *session, struct error *error) MUST_USE;
