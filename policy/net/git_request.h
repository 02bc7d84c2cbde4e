/* Finds out what an HTTP request means to a git server. Whatever a server could take for git counts
 * as git, and of that only the forms which git and git-lfs send are accepted. */
#pragma once

#include "policy/net/net_rules.h"

enum git_request_kind {
    GIT_REQUEST_OTHER,
    GIT_REQUEST_PLAIN,     /* its path says all that it does */
    GIT_REQUEST_PUSH,      /* its body starts with the refs to update */
    GIT_REQUEST_LFS_BATCH, /* its body says whether it is for a download or an upload */
};

struct git_request {
    enum git_request_kind kind;
    struct git_action action;
    struct verdict verdict; /* an allow with no pattern if no git rule applies */
};

/* Judges a request by its method and its path, which includes the query. */
void git_request_check(const struct net_rules *rules, const struct endpoint *target,
                       const char *method, const char *path, struct git_request *request);
/* Appends what a grant would have to name to lift the denial. */
void git_request_add_value(const struct git_request *request, struct buffer *out);
