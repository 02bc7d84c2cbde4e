/* sandbox_name_init refuses every name on macOS, so there is nothing to host, join or list. */
#include "launcher/named/join.h"
#include "launcher/named/manage.h"

#define UNSUPPORTED "named sandboxes need Linux"

struct named_host *named_host_new(struct event_base *base, const struct ruleset *ruleset,
                                  const struct named_host_options *options, const struct sink *sink,
                                  bool *taken, struct error *error)
{
    (void)base, (void)ruleset, (void)options, (void)sink;
    *taken = false;
    error_set(error, UNSUPPORTED);
    return NULL;
}

bool named_host_wait(struct named_host *host, struct error *error)
{
    (void)host;
    return fail(error, UNSUPPORTED);
}

void named_host_stop(struct named_host *host)
{
    (void)host;
}

struct run *named_host_run(const struct named_host *host)
{
    (void)host;
    return NULL;
}

struct control_server *named_host_server(const struct named_host *host)
{
    (void)host;
    return NULL;
}

void named_host_free(struct named_host *host)
{
    (void)host;
}

struct join *join_open(const struct sandbox_name *name, const struct join_policy *policy,
                       enum join_refusal *refusal, struct error *error)
{
    (void)name, (void)policy;
    *refusal = JOIN_REFUSED;
    error_set(error, UNSUPPORTED);
    return NULL;
}

bool join_start(struct join *join, struct event_base *base, const struct join_options *options,
                struct error *error)
{
    (void)join, (void)base, (void)options;
    return fail(error, UNSUPPORTED);
}

bool join_wait(struct join *join, struct run_result *result, struct buffer *summary,
               struct error *error)
{
    (void)join, (void)result, (void)summary;
    return fail(error, UNSUPPORTED);
}

void join_signal(struct join *join, int number)
{
    (void)join, (void)number;
}

void join_free(struct join *join)
{
    (void)join;
}

bool manage_list(struct strvec *keys, struct error *error)
{
    (void)keys;
    return fail(error, UNSUPPORTED);
}

bool manage_describe(const char *key, struct sandbox_status *status, struct error *error)
{
    (void)key;
    *status = (struct sandbox_status){0};
    return fail(error, UNSUPPORTED);
}

bool manage_stop(const char *key, pid_t supervisor, struct error *error)
{
    (void)key, (void)supervisor;
    return fail(error, UNSUPPORTED);
}

void sandbox_status_free(struct sandbox_status *status)
{
    (void)status;
}
