#include "launcher/linux/ssh_files.h"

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

#define MOST_COPIES (MOUNT_ARGS_MAX_FDS / 2)

static bool has_network(const struct ruleset *ruleset)
{
    const struct policy_network *network = &ruleset->policy->network;
    return network->allowed_domains.count || network->allowed_requests.count ||
           network->allowed_addresses.count || network->allow_local_outbound_ports.count ||
           network->default_action.text || net_rules_mode(ruleset->network) == NET_HOST;
}

static bool is_shown(const struct mounts *mounts, const char *path)
{
    return mounts_show(mounts, path) && !fs_denial(mounts->rules, FS_READ, path, NULL);
}

static bool needs_copy(const struct mounts *mounts, const struct mount_args *args, const char *path,
                       char real[PATH_MAX])
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_uid == 0 &&
           !(status.st_mode & (S_IWGRP | S_IWOTH)) && realpath(path, real) &&
           is_shown(mounts, real) && !strvec_has(&args->words, real);
}

/* ssh refuses an included or per-user file that belongs to neither root nor the user, and in a user
 * namespace root's files appear to belong to `nobody`. A copy belongs to the user. */
static bool copy_files_of_root(const struct strvec *files, const struct mounts *mounts,
                               struct mount_args *args, struct error *error)
{
    char path[PATH_MAX];
    size_t copies = 0;
    for (size_t i = 0; i < files->count && copies < MOST_COPIES; i++) {
        AUTO_BUFFER struct buffer text = {0};
        bool is_top = !i && text_equal(files->items[i], SSH_SYSTEM_CONFIG);
        if (is_top || !needs_copy(mounts, args, files->items[i], path))
            continue;
        if (!file_read(path, SSH_CONFIG_MAX_BYTES, &text, error) ||
            !mount_args_add_file(args, memfd_from_data(buffer_text(&text), text.size, error),
                                 "0644", path, error))
            return false;
        copies++;
    }
    return true;
}

/* scp and sftp don't search PATH, so the system's client comes first. */
static bool find_client(const struct context *context, const struct mounts *mounts,
                        char real[PATH_MAX])
{
    const char *lists[] = {"/usr/bin", context_variable(context, "PATH")};
    char path[PATH_MAX];
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        while (path_list_next_absolute(&lists[i], "ssh", path))
            if (realpath(path, real))
                return text_equal(path_base(real), "ssh") && is_shown(mounts, real);
    return false;
}

static bool add_ssh_shim(const struct context *context, const struct mounts *mounts,
                         const char *script, struct mount_args *args, struct error *error)
{
    char client[PATH_MAX];
    if (!find_client(context, mounts, client))
        return true;
    strvec_add_each(&args->words, "--ro-bind", client, SSH_REAL_CLIENT);
    return mount_args_add_file(args, memfd_of_init(error), "0555", SSH_HELPER, error) &&
           mount_args_add_file(args, memfd_from_data(script, strlen(script), error), "0555", client,
                               error);
}

/* Gets the part of a path that comes before its first token or wildcard. */
static bool fixed_prefix(const struct context *context, const char *path, char out[PATH_MAX])
{
    const char *in_home = text_starts(path, "%d/") ? path + strlen("%d/") : path_after_tilde(path);
    if (!(in_home ? path_join(out, context->home, in_home) : text_copy(out, PATH_MAX, path)))
        return false;
    out[strcspn(out, "%$*?[{")] = '\0';
    return out[0] == '/';
}

/* Whether allowUnixSockets seems meant for the host's master connections at this ControlPath. */
static bool shares_masters(const struct ruleset *ruleset, const char *control_path)
{
    const struct rule_list *allowed = &ruleset->policy->network.allow_unix_sockets;
    char ours[PATH_MAX], entry[PATH_MAX];
    if (!fixed_prefix(&ruleset->context, control_path, ours))
        return false;
    for (size_t i = 0; i < allowed->count; i++)
        if (fixed_prefix(&ruleset->context, allowed->items[i].text, entry) &&
            (text_starts(ours, entry) || (!text_ends(ours, "/") && text_starts(entry, ours))))
            return true;
    return false;
}

static bool needs_own_control_path(const struct ruleset *ruleset, const struct ssh_config *config)
{
    bool needs = false;
    for (size_t i = 0; i < config->count; i++) {
        const struct ssh_line *line = &config->lines[i];
        if (line->keyword != SSH_CONTROL_PATH || text_equal(line->words[0], "none"))
            continue;
        if (shares_masters(ruleset, line->words[0]))
            return false;
        needs = true;
    }
    return needs;
}

bool ssh_files_add(const struct ruleset *ruleset, const struct mounts *mounts,
                   struct mount_args *args, struct error *error)
{
    const struct context *context = &ruleset->context;
    AUTO_SSH_CONFIG struct ssh_config config = {context->cwd, context->home,
                                                .with_control_path = true};
    char path[PATH_MAX], script[128];
    if (policy_uses_gateway(ruleset->policy))
        return add_ssh_shim(context, mounts,
                            "#!" SSH_HELPER " " SSH_SHIM_FLAG SSH_SHIM_GATEWAY "\n", args, error);
    if (!has_network(ruleset))
        return true;
    ssh_config_add_file(&config, SSH_SYSTEM_CONFIG, true);
    if (*context->home && path_join(path, context->home, ".ssh/config") &&
        !fs_denial(mounts->rules, FS_READ, path, NULL))
        ssh_config_add_file(&config, path, false);
    if (getuid() != 0 && !copy_files_of_root(&config.files, mounts, args, error))
        return false;
    bool proxy = net_rules_mode(ruleset->network) == NET_PROXY;
    bool control = needs_own_control_path(ruleset, &config);
    text_format(script, sizeof script, "#!" SSH_HELPER " " SSH_SHIM_FLAG "%s%s\n",
                proxy ? SSH_SHIM_PROXY : "", control ? SSH_SHIM_CONTROL : "");
    return (!proxy && !control) || add_ssh_shim(context, mounts, script, args, error);
}
