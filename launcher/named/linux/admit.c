#include "launcher/named/linux/admit.h"

#include "base/file.h"
#include "base/text.h"
#include "launcher/environment.h"
#include "launcher/init/protocol/variables.h"
#include "launcher/linux/memfd.h"
#include "launcher/named/linux/wire.h"
#include "launcher/preflight.h"
#include "netns/variables.h"
#include "policy/net/net_rules.h"

static const char *const *items_of(const struct strvec *vector)
{
    static const char *const none[] = {NULL};
    return vector->items ? (const char *const *)vector->items : none;
}

bool admit_read(struct admit_request *admission, const struct message *run, struct error *error)
{
    if (!file_read_fd(run->fds[SPAWN_FD_SPEC], BUFFER_DEFAULT_LIMIT, &admission->encoded, error))
        return false;
    struct cursor in = cursor_over(admission->encoded.data, admission->encoded.size);
    bool whole = spawn_decode(&admission->spawn, &in);
    admission->script = cursor_string(&in);
    whole = strvec_decode(&admission->words, &in) && whole;
    admission->summary.program = cursor_string(&in);
    admission->wishes = cursor_u8(&in);
    admission->summary.quiet = admission->wishes & WISH_QUIET;
    admission->summary.fail_on_denial = admission->wishes & WISH_FAIL_ON_DENIAL;
    admission->summary.for_model = admission->wishes & WISH_FOR_MODEL;
    return (whole && !in.failed && admission->summary.program &&
            (admission->script || admission->words.count) &&
            run->fd_count == spawn_fd_count(&admission->spawn)) ||
           fail(error, "the command arrived damaged");
}

void admit_view(const struct admit_request *admission, const struct ruleset *ruleset,
                struct ruleset *view)
{
    const char *folder = admission->spawn.directory;
    *view = *ruleset;
    view->context.environment = items_of(&admission->spawn.environment);
    text_copy(view->context.caller_cwd, PATH_MAX,
              text_equal(folder, ruleset->context.cwd) ? "" : folder);
}

/* The sandbox removes the other proxies' variables that its first command had. This command may
 * have more, and they may hold passwords. */
static void remove_foreign_proxies(const struct ruleset *view, struct strvec *environment)
{
    AUTO_STRVEC struct strvec removals = {0};
    if (net_rules_mode(view->network) == NET_HOST)
        return;
    proxy_variables(view->context.environment, &(struct proxy_access){0}, &removals);
    for (size_t i = removals.count; i-- > 0;)
        if (strchr(removals.items[i], '='))
            strvec_remove(&removals, i);
    variables_apply_all(environment, &removals);
}

static bool check_command(const struct admit_request *admission, const struct ruleset *view,
                          int input, const struct sink *sink, struct error *error)
{
    struct ruleset in_folder = *view;
    text_copy(in_folder.context.cwd, PATH_MAX, admission->spawn.directory);
    return preflight_check(&in_folder, admission->script, items_of(&admission->words), input, sink,
                           error);
}

int admit_command(const struct admit_request *admission, const struct run *run,
                  const struct ruleset *view, int input, const struct sink *sink,
                  struct error *error)
{
    AUTO_BUFFER struct buffer encoded = {0};
    struct environment environment = {0};
    int file = -1;
    if (check_command(admission, view, input, sink, error) &&
        run_build_environment(run, view, &environment, error)) {
        remove_foreign_proxies(view, &environment.kept);
        struct spawn spawn = admission->spawn;
        spawn.environment = environment.kept;
        spawn.overrides = environment.overrides;
        spawn_encode(&spawn, &encoded);
        if (encoded.failed || environment.kept.failed)
            error_set(error, "the command and its environment don't fit in memory");
        else
            file = memfd_from_data(encoded.data, encoded.size, error);
    }
    environment_free(&environment);
    return file;
}

void admit_free(struct admit_request *admission)
{
    spawn_free(&admission->spawn);
    strvec_free(&admission->words);
    buffer_free(&admission->encoded);
}
