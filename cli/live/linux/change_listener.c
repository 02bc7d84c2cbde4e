/* announce.c describes the messages. */
#include "cli/live/policy_change.h"

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "launcher/control_socket.h"
#include "launcher/run.h"
#include "policy/live_rules.h"
#include "policy/load/discover.h"
#include "policy/query.h"
#include "policy/tools/show.h"
#include "policy/trust/trust.h"
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

struct change_listener {
    struct change_listener_options options;
    struct live_rules *rules; /* NULL until something has changed */
    struct timespec started;  /* by the clock that stamps files */
};

struct received_change {
    const char *path, *template_name;
    enum verdict_grant grant;
    bool edited;
    struct cursor values;
};

struct received_value {
    const struct field *field;
    const char *entry;
    struct query query;
};

static bool next_value(struct cursor *values, struct received_value *value)
{
    const char *field = cursor_string(values);
    *value = (struct received_value){field ? field_find(field) : NULL, cursor_string(values)};
    value->query.subject = cursor_string(values);
    value->query.kind = cursor_u8(values);
    return value->field && value->entry && value->query.subject && !values->failed &&
           value->query.kind <= KIND_LAST;
}

static const struct ruleset *rules_in_force(const struct change_listener *listener)
{
    return listener->rules ? &listener->rules->ruleset : listener->options.ruleset;
}

static bool has_source(const struct policy *policy, const char *path)
{
    for (size_t i = 0; i < policy->source_count; i++)
        if (policy->sources[i].kind != SOURCE_TEMPLATE &&
            file_is_same(policy->sources[i].name, path))
            return true;
    return false;
}

static bool is_projects_policy(const struct change_listener *listener, const char *path)
{
    char found[PATH_MAX];
    return discover_project(listener->options.ruleset->context.cwd, found) &&
           file_is_same(found, path);
}

/* Whether the same command line would load the file now. It may not have existed at the start. */
static bool is_governed(const struct change_listener *listener, const char *path)
{
    const struct policy_request *request = listener->options.request;
    return has_source(listener->options.ruleset->policy, path) ||
           (!request->settings && !request->template_name && is_projects_policy(listener, path));
}

/* A template takes the place of the project's policy. A grant for the project is still meant for
 * its named sandbox, and for a run whose template the user has named again. */
static bool is_addressed(const struct change_listener *listener,
                         const struct received_change *change)
{
    const struct policy_request *request = listener->options.request;
    return change->grant != GRANT_NONE && !request->settings && request->template_name &&
           (listener->options.name || text_equal(change->template_name, request->template_name)) &&
           is_projects_policy(listener, change->path);
}

static bool allows_every_value(const struct ruleset *ruleset, struct cursor values)
{
    struct received_value value;
    struct error ignored;
    bool allowed = values.left > 0;
    while (allowed && values.left) {
        AUTO_QUERY_RESULT struct query_result result = {0};
        allowed = next_value(&values, &value) &&
                  query_run(ruleset, &value.query, &result, &ignored) &&
                  verdict_allows(&result.verdict);
    }
    return allowed;
}

/* Takes over `rules`. */
static bool enforce_rules(struct change_listener *listener, struct live_rules *rules,
                          struct error *error)
{
    if (!run_set_ruleset(listener->options.run, &rules->ruleset, error)) {
        live_rules_free(rules);
        return false;
    }
    live_rules_free(listener->rules);
    listener->rules = rules;
    return true;
}

static bool add_values(struct live_rules *rules, struct cursor values, struct error *error)
{
    struct received_value value;
    while (values.left) {
        if (!next_value(&values, &value) || !field_is_live(value.field) ||
            !field_is_list(value.field))
            return fail(
                error,
                "only hosts, ports, requests and packages can be added to a running sandbox");
        if (!live_rules_add(rules, value.field, value.entry, error))
            return false;
    }
    return true;
}

static bool take_grant(struct change_listener *listener, const struct received_change *change,
                       struct error *error)
{
    struct live_rules *rules =
        live_rules_new(listener->options.ruleset, rules_in_force(listener)->policy, error);
    if (rules && add_values(rules, change->values, error) && live_rules_compile(rules, error) &&
        (allows_every_value(&rules->ruleset, change->values) ||
         fail(error, "a rule with which it started denies that")))
        return enforce_rules(listener, rules, error);
    live_rules_free(rules);
    return false;
}

/* Opening a pipe again would block the run. */
static bool can_be_read_again(const struct policy *policy, struct error *error)
{
    struct stat status;
    for (size_t i = 0; i < policy->source_count; i++)
        if (policy->sources[i].kind == SOURCE_SETTINGS &&
            (stat(policy->sources[i].name, &status) != 0 || !S_ISREG(status.st_mode)))
            return fail(error, "%s can't be read again", policy->sources[i].name);
    return true;
}

static struct ruleset *load_if_trusted(const struct change_listener *listener, struct error *error)
{
    AUTO_TRUST_FINDINGS struct trust_findings pending = {0};
    const struct ruleset *first = listener->options.ruleset;
    struct ruleset *newer = can_be_read_again(first->policy, error)
                                ? ruleset_load(listener->options.request, &first->context, error)
                                : NULL;
    if (newer && trust_pending(newer, &pending, error) &&
        (!pending.notes.count ||
         fail(error,
              "the policy is not trusted in its current form; read it, then run `picket trust`")))
        return newer;
    ruleset_free(newer);
    return NULL;
}

static bool is_in_force(const struct change_listener *listener, const struct policy *policy)
{
    AUTO_BUFFER struct buffer given = {0};
    AUTO_BUFFER struct buffer in_force = {0};
    show_policy(policy, &given);
    show_policy(rules_in_force(listener)->policy, &in_force);
    return !given.failed && !in_force.failed && text_equal(given.data, in_force.data);
}

/* `waiting` gets the names of the fields whose changes are not in force. */
static bool take_file(struct change_listener *listener, struct buffer *waiting, struct error *error)
{
    const struct ruleset *first = listener->options.ruleset;
    struct ruleset *newer = load_if_trusted(listener, error);
    struct live_rules *rules = NULL;
    if (newer && (live_rules_compare(first->policy, newer->policy, waiting) ||
                  fail(error, "it can't change %s", buffer_text(waiting))))
        rules = live_rules_new(first, newer->policy, error);
    ruleset_free(newer);
    if (rules && is_in_force(listener, &rules->policy)) {
        live_rules_free(rules);
        return true;
    }
    if (rules && live_rules_compile(rules, error))
        return enforce_rules(listener, rules, error);
    live_rules_free(rules);
    return false;
}

static void describe_sandbox(const struct change_listener *listener, struct buffer *out)
{
    if (listener->options.name)
        buffer_printf(out, "The sandbox \"%s\"", listener->options.name);
    else
        buffer_printf(out, "The run of %.100s (process %d)", path_base(listener->options.command),
                      (int)getpid());
}

/* Leaves `answer` empty if there is nothing to tell. */
static void handle_change(struct change_listener *listener, const struct received_change *change,
                          struct buffer *answer)
{
    AUTO_BUFFER struct buffer waiting = {0};
    struct error error;
    bool governed = is_governed(listener, change->path);
    bool of_network = change->grant == GRANT_DOMAIN || change->grant == GRANT_LOCAL ||
                      change->grant == GRANT_REQUEST || change->grant == GRANT_PACKAGE;
    if (!governed && !is_addressed(listener, change))
        return;
    if (!change->edited && allows_every_value(rules_in_force(listener), change->values))
        return;
    describe_sandbox(listener, answer);
    if (!of_network && change->grant != GRANT_NONE)
        buffer_printf(answer, " needs a restart for this%s.",
                      governed ? "" : ", without --template (-t)");
    else if (of_network && take_grant(listener, change, &error))
        buffer_printf(answer, " has this grant now.%s",
                      governed || change->template_name
                          ? ""
                          : " Started again with --template (-t), it won't have it.");
    else if (!governed || !take_file(listener, &waiting, &error))
        buffer_printf(answer, " is unchanged, and needs a restart: %s.", error.text);
    else
        buffer_printf(answer, " has the policy's hosts, addresses and local ports now%s%s.",
                      waiting.size ? ", and needs a restart for " : "", buffer_text(&waiting));
}

static void on_change(void *argument, int *connection, struct message *request)
{
    AUTO_BUFFER struct buffer answer = {0};
    AUTO_BUFFER struct buffer body = {0};
    struct received_change change;
    struct error ignored;
    change.path = cursor_string(&request->body);
    change.template_name = cursor_string(&request->body);
    change.grant = cursor_u8(&request->body);
    change.edited = cursor_u8(&request->body);
    change.values = request->body;
    if (!change.path || request->body.failed)
        return;
    handle_change(argument, &change, &answer);
    buffer_add_string(&body, buffer_text(&answer));
    /* The caller may have given up waiting. */
    if (body.failed ||
        !channel_send(*connection, CONTROL_GRANT, body.data, body.size, NULL, 0, &ignored))
        fd_close(connection);
}

static void on_reread(void *argument, int *connection, struct message *request)
{
    AUTO_BUFFER struct buffer waiting = {0};
    struct error ignored;
    (void)request;
    uint8_t current = take_file(argument, &waiting, &ignored) && !waiting.size;
    if (!channel_send(*connection, CONTROL_REREAD, &current, sizeof current, NULL, 0, &ignored))
        fd_close(connection);
}

static bool is_touched(const struct change_listener *listener, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0)
        return true;
    return status.st_ctim.tv_sec == listener->started.tv_sec
               ? status.st_ctim.tv_nsec >= listener->started.tv_nsec
               : status.st_ctim.tv_sec > listener->started.tv_sec;
}

/* This spares most commands the loading of a policy. */
static bool may_have_changed(const struct change_listener *listener)
{
    const struct ruleset *first = listener->options.ruleset;
    const struct policy_source *sources = first->policy->sources;
    char path[PATH_MAX];
    for (size_t i = 0; i < first->policy->source_count; i++)
        if (sources[i].kind != SOURCE_TEMPLATE && is_touched(listener, sources[i].name))
            return true;
    return (discover_user(&first->context, path) && is_touched(listener, path)) ||
           (discover_project(first->context.cwd, path) && is_touched(listener, path));
}

/* Appends the names of what differs from the rules in force. */
static bool list_lag(const struct change_listener *listener, struct buffer *names,
                     struct error *error)
{
    const struct ruleset *first = listener->options.ruleset;
    const struct policy_request *request = listener->options.request;
    struct ruleset *newer = ruleset_load(request, &first->context, error);
    if (!newer)
        return false;
    /* A sandbox under a template takes grants that are in none of its files. */
    bool as_started = request->template_name && !request->settings &&
                      live_rules_same(first->policy, newer->policy);
    (void)live_rules_compare(first->policy, newer->policy, names);
    if (!as_started && !live_rules_same(rules_in_force(listener)->policy, newer->policy))
        buffer_printf(names, "%snetwork rules", names->size ? ", " : "");
    ruleset_free(newer);
    return true;
}

void change_listener_describe_lag(const struct change_listener *listener, struct buffer *warning)
{
    AUTO_BUFFER struct buffer names = {0};
    struct error error;
    if (!can_be_read_again(listener->options.ruleset->policy, &error) ||
        !may_have_changed(listener))
        return;
    if (!list_lag(listener, &names, &error))
        buffer_add_text(&names, "it no longer loads");
    if (names.size)
        buffer_printf(warning,
                      "the policy has changed (%s), but this sandbox keeps the old one until you "
                      "run `picket sandbox stop %s`",
                      buffer_text(&names), listener->options.name);
}

struct change_listener *change_listener_new(const struct change_listener_options *options)
{
    struct change_listener *listener = calloc(1, sizeof *listener);
    if (!listener)
        return NULL;
    listener->options = *options;
    if (clock_gettime(CLOCK_REALTIME_COARSE, &listener->started) != 0)
        listener->started = (struct timespec){0};
    control_server_handle(options->server, CONTROL_GRANT, on_change, listener);
    control_server_handle(options->server, CONTROL_REREAD, on_reread, listener);
    return listener;
}

void change_listener_free(struct change_listener *listener)
{
    if (listener)
        live_rules_free(listener->rules);
    free(listener);
}
