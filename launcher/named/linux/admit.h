/* Holds a joining command to the sandbox's policy, as a plain run does before it starts: the
 * command rules, and the rules on variables. */
#pragma once

#include "launcher/init/protocol/spawn.h"
#include "launcher/named/host.h"

/* The file of WIRE_RUN. Its strings point into `encoded`. `{0}` is an empty one. */
struct admit_request {
    struct buffer encoded;
    struct spawn spawn; /* with the client's whole environment */
    const char *script;
    struct strvec words;
    struct summary_wishes summary;
    unsigned wishes; /* of enum wire_wish */
};

bool admit_read(struct admit_request *admission, const struct message *run, struct error *error)
    MUST_USE;
/* Makes `view` a shallow copy of the ruleset, with the command's own folder and environment. */
void admit_view(const struct admit_request *admission, const struct ruleset *ruleset,
                struct ruleset *view);
/* Returns the file for SPAWN_COMMAND, or -1 if the command is refused. `input` is its stream. */
int admit_command(const struct admit_request *admission, const struct run *run,
                  const struct ruleset *view, int input, const struct sink *sink,
                  struct error *error);
void admit_free(struct admit_request *admission);
