#include "policy/core/context.h"

#include "base/path.h"
#include "base/process.h"
#include "base/text.h"
#include <pwd.h>
#include <unistd.h>

/* A relative value is ignored, as the XDG specification says. */
static bool folder_from_variable(const struct context *context, const char *name,
                                 char out[PATH_MAX])
{
    const char *value = context_variable(context, name);
    if (!value || value[0] != '/' || !text_copy(out, PATH_MAX, value))
        return false;
    path_clean(out);
    return true;
}

void context_account_home(char home[PATH_MAX])
{
    char storage[4096];
    struct passwd entry, *found = NULL;
    if (getpwuid_r(getuid(), &entry, storage, sizeof storage, &found) == 0 && found &&
        found->pw_dir[0] == '/' && text_copy(home, PATH_MAX, found->pw_dir))
        path_clean(home);
    else
        home[0] = '\0';
}

static void find_xdg_folder(const struct context *context, const char *name, const char *in_home,
                            char out[PATH_MAX])
{
    if (!folder_from_variable(context, name, out) &&
        !(context->home[0] && path_join(out, context->home, in_home)))
        out[0] = '\0';
}

bool context_init(struct context *context, const char *cwd, const char *const *environment,
                  struct error *error)
{
    context->agent = NULL;
    context->environment = environment ? environment : process_environment();
    if (!(cwd ? realpath(cwd, context->cwd) : getcwd(context->cwd, PATH_MAX)))
        return fail_errno(error, "can't use %s as the working directory",
                          cwd ? cwd : "this folder");
    context->caller_cwd[0] = '\0';
    if (!folder_from_variable(context, "HOME", context->home))
        context_account_home(context->home);
    find_xdg_folder(context, "XDG_CONFIG_HOME", ".config", context->config_home);
    find_xdg_folder(context, "XDG_STATE_HOME", ".local/state", context->state);
    if (context->state[0] && !path_join(context->state, context->state, "picket"))
        return fail(error, "the path of the state folder is too long; set XDG_STATE_HOME");
    if (!process_program(context->program))
        context->program[0] = '\0';
    return true;
}
