/* A session for ssh, from its request to its exit status. */
#pragma once

#include "launcher/linux/gateway/session/session.h"

/* If ssh ran, this ends the session. It returns only after a refusal or a failure. */
void remote_serve(struct ssh_session *session, struct error *error);
