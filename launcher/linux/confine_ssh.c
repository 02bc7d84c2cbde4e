/* What OpenSSH needs in order to work in the sandbox. */
#include "launcher/linux/confine_exec.h"

#include "base/fd.h"
#include "base/file.h"
#include "base/path.h"
#include "base/text.h"
#include "launcher/init/protocol/ssh_helper.h"
#include "launcher/linux/memfd.h"
#include "policy/exec/ssh/ssh_config.h"
#include "policy/net/net_rules.h"
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_COPIES (CONFINE_MAX_FDS / 2)

static bool has_network(const struct ruleset *ruleset)
{
    const struct policy_network *network = &ruleset->policy->network;
    return network->allowed_domains.count || network->allowed_addresses.count ||
           network->allow_local_outbound_ports.count || network->default_action.text ||
           net_rules_mode(ruleset->network) == NET_HOST;
}

/* Takes over the descriptor, which is negative if it could not be made. */
static bool add_file(struct confine *confine, int fd, const char *mode, const char *path,
                     struct error *error)
{
    struct strvec *arguments = &confine->handoff.arguments;
    strvec_add_each(arguments, "--perms", mode, "--ro-bind-data");
    strvec_printf(arguments, "%d", fd);
    strvec_add(arguments, path);
    return fd >= 0 && confine_pass_fd(confine, fd, error);
}

static bool is_shown(const struct confine *confine, const char *path)
{
    return mounts_show(&confine->mounts, path) && !fs_denial(confine->rules, FS_READ, path, NULL);
}

static bool needs_copy(const struct confine *confine, const char *path, char real[PATH_MAX])
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid == 0 &&
           !(status.st_mode & (S_IWGRP | S_IWOTH)) && realpath(path, real) &&
           is_shown(confine, real) && !strvec_has(&confine->handoff.arguments, real);
}

/* ssh stops at an included file, or a user's own, that belongs to neither root nor the user, and in
 * a user namespace root's files are nobody's. A copy belongs to the user. */
static bool copy_files_of_root(struct confine *confine, struct error *error)
{
    const struct context *context = &confine->ruleset->context;
    AUTO_SSH_CONFIG struct ssh_config config = {context->cwd, context->home};
    char path[PATH_MAX];
    size_t copies = 0;
    ssh_config_add_file(&config, SSH_SYSTEM_CONFIG, true);
    if (*context->home && path_join(path, context->home, ".ssh/config"))
        ssh_config_add_file(&config, path, false);
    for (size_t i = 0; i < config.files.count && copies < MOST_COPIES; i++) {
        AUTO_BUFFER struct buffer text = {0};
        bool is_top = !i && text_equal(config.files.items[i], SSH_SYSTEM_CONFIG);
        if (is_top || !needs_copy(confine, config.files.items[i], path))
            continue;
        if (!file_read(path, SSH_CONFIG_MAX_BYTES, &text, error) ||
            !add_file(confine, memfd_from_data(buffer_text(&text), text.size, error), "0644", path,
                      error))
            return false;
        copies++;
    }
    return true;
}

/* scp and sftp don't look along PATH, so the system's client comes first. */
static bool find_client(const struct confine *confine, char real[PATH_MAX])
{
    const char *lists[] = {"/usr/bin", context_variable(&confine->ruleset->context, "PATH")};
    char path[PATH_MAX];
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        for (const char *at = lists[i]; at && *at; at += strspn(at, ":")) {
            int length = (int)strcspn(at, ":");
            if (*at == '/' && text_format(path, sizeof path, "%.*s/ssh", length, at) &&
                realpath(path, real))
                return text_equal(path_base(real), "ssh") && is_shown(confine, real);
            at += length;
        }
    }
    return false;
}

static bool add_ssh_shim(struct confine *confine, struct error *error)
{
    static const char script[] = "#!" SSH_HELPER " " SSH_SHIM_FLAG "\n";
    char client[PATH_MAX];
    if (!find_client(confine, client))
        return true;
    strvec_add_each(&confine->handoff.arguments, "--ro-bind", client, SSH_REAL_CLIENT);
    return add_file(confine, memfd_of_init(error), "0555", SSH_HELPER, error) &&
           add_file(confine, memfd_from_data(script, strlen(script), error), "0555", client, error);
}

bool confine_provide_ssh(struct confine *confine, struct error *error)
{
    if (!has_network(confine->ruleset))
        return true;
    return (getuid() == 0 || copy_files_of_root(confine, error)) &&
           (net_rules_mode(confine->ruleset->network) != NET_PROXY || add_ssh_shim(confine, error));
}
