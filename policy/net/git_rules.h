/* The policy's git section, and its verdicts. One set of rules serves git over HTTPS, in the proxy,
 * and over SSH, in the gateway. The rules borrow the policy; `{0}` is an empty set. */
#pragma once

#include "base/strvec.h"
#include "policy/core/verdict.h"
#include "policy/net/host.h"

#define GIT_FETCH "git.fetch"
#define GIT_PUSH "git.push"
#define GIT_HTTPS_PORT 443
#define GIT_PATH_SIZE 1024
#define GIT_REF_SIZE 1024

/* A repository in canonical form, or in a rule a pattern for some. */
struct git_remote {
    struct endpoint server;   /* the port is that of HTTPS */
    char path[GIT_PATH_SIZE]; /* with no slash at either end, and no final `.git` */
};

/* What git wants to do. Without a ref, a push asks whether any ref may be pushed. */
struct git_action {
    struct git_remote remote;
    bool pushes, deletes;
    const char *ref;
};

struct git_entry {
    struct git_remote remote;
    const char *ref; /* a pattern; NULL in git.fetch */
    const struct rule *rule;
};

struct git_rules {
    struct git_entry *entries;
    size_t count;
    bool allow_delete;
    struct strvec hosts; /* each once */
};

bool git_rules_build(struct git_rules *rules, const struct policy_git *section, struct error *error)
    MUST_USE;
void git_rules_free(struct git_rules *rules);

/* Whether one entry is well formed. An entry of git.push is kept as `REPOSITORY REF`. */
bool git_fetch_rule_valid(const char *text, struct error *error);
bool git_push_rule_valid(const char *text, struct error *error);

/* Sets the path from any spelling of it: `/acme/app.git/`, `~/acme/app`, `acme/app/.git`. Returns
 * false for one that a server might read otherwise than picket does, as with `..` or a quote. */
bool git_remote_set_path(struct git_remote *remote, const char *path, size_t length) MUST_USE;
/* Parses `HOST/PATH`, or a remote's URL as git writes it. */
bool git_remote_parse(struct git_remote *remote, const char *text, struct error *error) MUST_USE;
/* Appends it as a rule would name it. */
void git_remote_format(const struct git_remote *remote, struct buffer *out);
/* Whether it is a full name that `git check-ref-format` accepts. */
bool git_ref_valid(const char *name);

/* The first entry that names the host, or NULL. Unless `port` is 0, it must be the entry's. */
const struct rule *git_rules_naming(const struct git_rules *rules, const struct host *host,
                                    uint16_t port);
/* The field that holds an entry of these rules. */
const char *git_rules_field(const struct git_rules *rules, const struct rule *rule);
/* The port plays no part, since one repository has different ones for HTTPS and SSH. */
struct verdict git_check(const struct git_rules *rules, const struct git_action *action);
/* The denial of something on a named host that is no fetch or push that picket can check. */
struct verdict git_refusal(const char *reason, const char *advice);
/* Whether a verdict comes from these rules. */
bool git_decided(const struct verdict *verdict);

/* Appends `fetch REPOSITORY`, `push REPOSITORY [REF]` or `delete REPOSITORY REF`, which is what
 * `picket check git` and `picket allow git` take. */
void git_action_format(const struct git_action *action, struct buffer *out);
/* The ref points into the text. Wildcards are taken as they stand. */
bool git_action_parse(struct git_action *action, const char *text, struct error *error) MUST_USE;
