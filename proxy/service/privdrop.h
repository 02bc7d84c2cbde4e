/* The user that the service runs as. The struct owns nothing. */
#pragma once

#include "policy/core/policy.h"
#include "policy/core/record.h"
#include <sys/types.h>

struct privdrop {
    bool started_as_root;
    uid_t user;
    gid_t group;
};

/* Chooses proxy.user if the process is root, and otherwise the current user. */
bool privdrop_find(struct privdrop *privdrop, const struct policy_proxy *proxy,
                   const struct sink *sink, struct error *error) MUST_USE;
bool privdrop_apply(const struct privdrop *privdrop, struct error *error) MUST_USE;
