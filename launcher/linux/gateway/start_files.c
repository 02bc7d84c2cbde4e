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
    const char *lists[] = {SYSTEM_PROGRAMS, context_variable(context, "PATH")};
    char path[PATH_MAX];
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        while (path_list_next_absolute(&lists[i], "ssh", path))
            if (access(path, X_OK) == 0 && system_path_of_program(path, context->home, real))
                return true;
    return fail(error, "the SSH gateway needs ssh in a folder of the system's; install OpenSSH's "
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

/* ssh runs ProxyCommand and `Match exec` through a shell, which searches PATH. */
static void add_search_path(const struct ruleset *ruleset, struct buffer *out)
{
    const struct secret_host_view view = {&ruleset->context, ruleset->filesystem};
    const char *list = context_variable(&ruleset->context, "PATH");
    char folder[PATH_MAX], real[PATH_MAX];
    struct error ignored;
    buffer_add_text(out, "PATH=");
    while (path_list_next_absolute(&list, "", folder))
        if (host_path_resolve(view, folder, real, &ignored) && !host_path_is_exposed(view, real))
            buffer_printf(out, "%s:", real);
    buffer_add(out, SYSTEM_PROGRAMS, sizeof SYSTEM_PROGRAMS);
}

int gateway_environment_file(const struct ruleset *ruleset, struct error *error)
{
    AUTO_BUFFER struct buffer bytes = {0};
    for (const char *const *entry = ruleset->context.environment; *entry; entry++)
        if (!text_starts(*entry, "PATH=") && !text_starts(*entry, "GIT_PROTOCOL="))
            buffer_add(&bytes, *entry, strlen(*entry) + 1);
    add_search_path(ruleset, &bytes);
    return file_of(&bytes, error);
}
