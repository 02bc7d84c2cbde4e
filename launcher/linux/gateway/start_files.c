#include "launcher/linux/gateway/start_files.h"

#include "base/path.h"
#include "base/system_path.h"
#include "base/text.h"
#include "launcher/linux/memfd.h"
#include "netns/linux/child_protocol.h"
#include "policy/exec/command_rules.h"
#include "proxy/secrets/host_paths.h"
#include <unistd.h>

#define SYSTEM_PROGRAMS "/usr/bin"

static int file_of(const struct buffer *bytes, struct error *error)
{
    if (!bytes->failed)
        return memfd_from_data(bytes->data, bytes->size, error);
    error_set(error, "out of memory");
    return -1;
}

static bool find_ssh(const struct context *context, char real[PATH_MAX], struct error *error)
{
    return system_path_find_program(SYSTEM_PROGRAMS, "ssh", context->home, real) ||
           system_path_find_program(context_variable(context, "PATH"), "ssh", context->home,
                                    real) ||
           fail(error, "the SSH gateway needs ssh in a folder of the system's; install OpenSSH's "
                       "client, or set ssh.mode to \"direct\"");
}

int gateway_rules_file(const struct ruleset *ruleset, bool strict, struct error *error)
{
    AUTO_BUFFER struct buffer commands = {0};
    AUTO_BUFFER struct buffer bytes = {0};
    char ssh[PATH_MAX];
    if (!find_ssh(&ruleset->context, ssh, error))
        return -1;
    command_rules_encode(ruleset->commands, &commands);
    buffer_add_u8(&bytes, strict);
    buffer_add_string(&bytes, ssh);
    buffer_add_blob(&bytes, commands.data, commands.size);
    child_rules_encode(ruleset, &bytes);
    bytes.failed |= commands.failed;
    return file_of(&bytes, error);
}

static bool is_exposed(const struct ruleset *ruleset, const char *path, char real[PATH_MAX])
{
    const struct secret_host_view view = {&ruleset->context, ruleset->filesystem};
    struct error ignored;
    return !host_path_resolve(view, path, real, &ignored) || host_path_is_exposed(view, real);
}

/* Adds `NAME=`, the list's folders that the sandbox can't write to, and `last` unless it is NULL.
 * An empty list would stand for the working directory, so then nothing is added. */
static void add_search_list(const struct ruleset *ruleset, const char *name, const char *list,
                            const char *last, struct strvec *out)
{
    AUTO_BUFFER struct buffer kept = {0};
    char folder[PATH_MAX], real[PATH_MAX];
    while (path_list_next_absolute(&list, "", folder))
        if (!is_exposed(ruleset, folder, real))
            buffer_printf(&kept, ":%s", real);
    if (last)
        buffer_printf(&kept, ":%s", last);
    if (kept.size)
        strvec_printf(out, "%s=%s", name, kept.data + 1);
    out->failed |= kept.failed;
}

/* Finds a path that is the whole value, an item of a list, or an option's argument. */
static bool names_exposed_path(const struct ruleset *ruleset, const char *entry)
{
    static const char separators[] = "=:;, ";
    char path[PATH_MAX], real[PATH_MAX];
    for (const char *at = entry; (at = strpbrk(at, separators));) {
        if (*++at != '/')
            continue;
        /* The path may have a space in it. */
        const size_t lengths[] = {strcspn(at, separators), strcspn(at, ":")};
        for (size_t i = 0; i < (lengths[0] == lengths[1] ? 1 : 2); i++)
            if (text_format(path, sizeof path, "%.*s", (int)lengths[i], at) &&
                is_exposed(ruleset, path, real))
                return true;
    }
    return false;
}

/* ssh finds its agent and its files by these, and loads no code from them. */
static bool locates_agent(const char *entry)
{
    const char *socket = strstr(entry, "_SOCK=");
    return text_starts(entry, "HOME=") || text_starts(entry, "XDG_RUNTIME_DIR=") ||
           (socket && socket < strchr(entry, '='));
}

/* The loader and the interpreters of ProxyCommand and `Match exec` take code from more variables
 * than can be listed, so a variable is judged by where it leads. */
void gateway_add_variable(const struct ruleset *ruleset, const char *entry, struct strvec *out)
{
    if (text_starts(entry, "LD_LIBRARY_PATH="))
        add_search_list(ruleset, "LD_LIBRARY_PATH", strchr(entry, '=') + 1, NULL, out);
    else if (locates_agent(entry) || !names_exposed_path(ruleset, entry))
        strvec_add(out, entry);
}

int gateway_environment_file(const struct ruleset *ruleset, struct error *error)
{
    AUTO_STRVEC struct strvec variables = {0};
    AUTO_BUFFER struct buffer bytes = {0};
    for (const char *const *entry = ruleset->context.environment; *entry; entry++)
        if (!text_starts(*entry, "PATH=") && !text_starts(*entry, "GIT_PROTOCOL="))
            gateway_add_variable(ruleset, *entry, &variables);
    add_search_list(ruleset, "PATH", context_variable(&ruleset->context, "PATH"), SYSTEM_PROGRAMS,
                    &variables);
    for (size_t i = 0; i < variables.count; i++)
        buffer_add(&bytes, variables.items[i], strlen(variables.items[i]) + 1);
    bytes.failed |= variables.failed;
    return file_of(&bytes, error);
}
