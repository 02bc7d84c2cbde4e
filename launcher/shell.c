#include "launcher/shell.h"

#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include <unistd.h>

struct shell {
    const char *name;
    const char *exec_arguments; /* a script that runs its arguments untouched */
    bool takes_name;            /* the first argument after the script is $0 */
};

static const struct shell shells[] = {
    {"sh", "exec \"$@\"", true},  {"bash", "exec \"$@\"", true}, {"dash", "exec \"$@\"", true},
    {"ksh", "exec \"$@\"", true}, {"zsh", "exec \"$@\"", true},  {"fish", "exec $argv", false},
};

static const struct shell *shell_named(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(shells); i++)
        if (text_equal(shells[i].name, path_base(path)))
            return &shells[i];
    return NULL;
}

static bool find_user_shell(const struct context *context, char out[PATH_MAX], struct error *error)
{
    const char *path = context_variable(context, "SHELL");
    if (!path)
        return fail(error, "--shell user needs $SHELL, which is not set");
    if (path[0] != '/' || !text_copy(out, PATH_MAX, path))
        return fail(error, "--shell user needs an absolute path in $SHELL, not \"%s\"", path);
    if (!shell_named(path))
        return fail(error, "--shell user takes sh, bash, dash, ksh, zsh or fish, but $SHELL is %s",
                    path);
    return file_is_program(path) || fail(error, "$SHELL is %s, which is not a program", path);
}

/* The system's own bash comes before PATH, which a project may have put its own folders on. */
static void find_default_shell(const struct context *context, char out[PATH_MAX])
{
    const char *lists[] = {"/bin:/usr/bin", context_variable(context, "PATH")};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        while (path_list_next_absolute(&lists[i], "bash", out))
            if (file_is_program(out))
                return;
    text_copy(out, PATH_MAX, "/bin/sh");
}

static bool add_shell(const struct context *context, struct shell_choice choice, const char *script,
                      struct strvec *out, struct error *error)
{
    char path[PATH_MAX];
    if (!choice.user)
        find_default_shell(context, path);
    else if (!find_user_shell(context, path, error))
        return false;
    const struct shell *shell = shell_named(path);
    strvec_add(out, path);
    if (choice.login)
        strvec_add(out, "-l");
    strvec_add_each(out, "-c", script ? script : shell->exec_arguments);
    if (!script && shell->takes_name)
        strvec_add(out, shell->name);
    return true;
}

bool shell_arguments(const struct context *context, struct shell_choice choice, const char *script,
                     const char *const *words, struct strvec *out, struct error *error)
{
    if ((script || choice.user || choice.login) && !add_shell(context, choice, script, out, error))
        return false;
    strvec_add_all(out, words);
    return !out->failed || fail_memory(error);
}

bool shell_is_interactive(const char *const *arguments)
{
    if (!shell_named(arguments[0]))
        return false;
    for (const char *const *word = arguments + 1; *word; word++)
        if (**word != '-')
            return false;
    return true;
}
