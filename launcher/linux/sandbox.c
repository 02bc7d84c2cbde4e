/* A sandbox on Linux: bubblewrap, with picket's init as its first process. */
#include "launcher/sandbox.h"

#include "base/fd.h"
#include "base/linux/core_dumps.h"
#include "base/linux/landlock.h"
#include "launcher/linux/confine.h"
#include "launcher/linux/control.h"
#include "launcher/linux/diagnosis.h"
#include "launcher/linux/gateway/gateway.h"
#include "launcher/linux/kernel.h"
#include "launcher/linux/memfd.h"
#include "launcher/linux/resources.h"
#include "netns/channel.h"
#include "policy/net/net_rules.h"
#include <unistd.h>

static void on_bridge_failed(void *argument, const struct error *error)
{
    struct linux_sandbox *sandbox = argument;
    if (sandbox->control)
        control_fail(sandbox->control, error);
    interception_files_close(&sandbox->interception_files);
}

static bool on_certified(void *argument, const char *certificate, struct error *error)
{
    struct linux_sandbox *sandbox = argument;
    return interception_files_fill(&sandbox->interception_files, certificate, error);
}

static bool spawn_proxy(const struct linux_sandbox *sandbox, struct error *error)
{
    AUTO_FD int program = memfd_of_proxy(error);
    return program >= 0 && bridge_spawn(sandbox->bridge, program, error);
}

static bool prepare_confinement(struct linux_sandbox *sandbox,
                                const struct sandbox_options *options, struct error *error)
{
    struct bridge_options network = {.ports = options->ports,
                                     .ports_on_host = options->ports_on_host,
                                     .failed = on_bridge_failed,
                                     .argument = sandbox};
    const struct interception *interception = options->interception;
    if (interception->terminates)
        network.termination = (struct bridge_termination){
            cursor_over(interception->roots.pem.data, interception->proxy_size),
            &interception->secrets, on_certified};
    sandbox->interception_files.interception = interception;
    sandbox->bridge = bridge_new(sandbox->common.base, sandbox->common.ruleset, &network,
                                 sandbox->common.sink, error);
    if (!sandbox->bridge)
        return false;
    /* bubblewrap will wait for the CA, so that is made while the mounts are planned. */
    if (interception->terminates && !spawn_proxy(sandbox, error))
        return false;
    if (policy_uses_gateway(sandbox->common.ruleset->policy) &&
        !(sandbox->gateway = gateway_new(sandbox->common.base, sandbox->common.ruleset,
                                         sandbox->common.sink, error)))
        return false;
    struct confine_options files = {.base = sandbox->common.base,
                                    .interception = &sandbox->interception_files,
                                    .unsized = sandbox->unsized,
                                    .own_network = bridge_needs_namespace(sandbox->bridge)};
    files.files = bridge_files(sandbox->bridge, &files.file_count);
    sandbox->confine = confine_new(sandbox->common.ruleset, &files, sandbox->common.sink, error);
    return sandbox->confine != NULL;
}

static bool list_inherited(struct launch *launch, const struct confine_handoff *handoff,
                           const struct sandbox_options *options, struct error *error)
{
    if (handoff->mounts.fd_count + options->passed_count > LAUNCH_MAX_INHERITED)
        return fail(error, "too many descriptors to pass to the command");
    for (size_t i = 0; i < handoff->mounts.fd_count; i++)
        launch->inherited[launch->inherited_count++] =
            (struct launch_inherited){handoff->mounts.fds[i]};
    for (size_t i = 0; i < options->passed_count; i++)
        launch->inherited[launch->inherited_count++] =
            (struct launch_inherited){options->passed[i], true};
    return true;
}

static int write_launch(struct launch *launch, const struct confine_handoff *handoff,
                        const struct sandbox_options *options, struct error *error)
{
    AUTO_STRVEC struct strvec arguments = {0};
    AUTO_STRVEC struct strvec environment = {0};
    AUTO_BUFFER struct buffer encoded = {0};
    strvec_add_all(&arguments, options->arguments);
    strvec_add_all(&environment, (const char *const *)options->environment->items);
    launch->arguments = arguments;
    launch->environment = environment;
    launch->variables = handoff->variables;
    launch->overrides = *options->overrides;
    launch->lockdown = cursor_over(handoff->lockdown.data, handoff->lockdown.size);
    launch_encode(launch, &encoded);
    if (!arguments.failed && !environment.failed && !encoded.failed)
        return memfd_from_data(encoded.data, encoded.size, error);
    error_set(error, "the command, its environment and the policy don't fit in memory");
    return -1;
}

/* The body says which descriptors are present. */
static bool send_launch(struct linux_sandbox *sandbox, struct launch *launch,
                        const struct sandbox_options *options, int channel, struct error *error)
{
    const struct sandbox_process *process = &options->process;
    AUTO_FD int spec = write_launch(launch, confine_handoff(sandbox->confine), options, error);
    AUTO_FD int bridge = bridge_take_peer(sandbox->bridge);
    const int all[LAUNCH_FD_COUNT] = {
        [LAUNCH_FD_SPEC] = spec,
        [LAUNCH_FD_INPUT] = process->streams[0],
        [LAUNCH_FD_OUTPUT] = process->streams[1],
        [LAUNCH_FD_ERRORS] = process->streams[2],
        [LAUNCH_FD_BRIDGE] = bridge,
        [LAUNCH_FD_TERMINAL] = process->terminal,
        [LAUNCH_FD_CGROUP] = sandbox->cgroup.procs,
        [LAUNCH_FD_GATEWAY] = gateway_socket(sandbox->gateway),
        [LAUNCH_FD_AGENT] = gateway_agent_socket(sandbox->gateway),
    };
    uint8_t present[LAUNCH_FD_COUNT];
    int fds[LAUNCH_FD_COUNT];
    size_t count = 0;
    for (size_t i = 0; i < LAUNCH_FD_COUNT; i++) {
        present[i] = all[i] >= 0;
        if (present[i])
            fds[count++] = all[i];
    }
    return spec >= 0 &&
           channel_send(channel, LAUNCH_BEGIN, present, sizeof present, fds, count, error);
}

static bool spawn_bubblewrap(struct linux_sandbox *sandbox, struct bubblewrap_options *options,
                             const struct launch *launch, struct bubblewrap *started,
                             struct error *error)
{
    int inherited[LAUNCH_MAX_INHERITED];
    for (size_t i = 0; i < launch->inherited_count; i++)
        inherited[i] = launch->inherited[i].fd;
    struct bubblewrap_options whole = *options;
    whole.mounts = &confine_handoff(sandbox->confine)->mounts.words;
    whole.own_network = bridge_needs_namespace(sandbox->bridge);
    whole.inherited = inherited;
    whole.inherited_count = launch->inherited_count;
    sink_debug(sandbox->common.sink, "starting %s", whole.program);
    bool spawned = bubblewrap_start(&whole, started, error);
    confine_started(sandbox->confine);
    return spawned;
}

static int find_console(const struct sandbox_process *process)
{
    for (size_t i = 0; i < COUNT_OF(process->streams); i++)
        if (isatty(process->streams[i]))
            return process->streams[i];
    return -1;
}

static bool prepare_launch(struct linux_sandbox *sandbox, const struct sandbox_options *options,
                           struct launch *launch, struct error *error)
{
    const struct sandbox_process *process = &options->process;
    *launch = (struct launch){.directory = options->directory,
                              .session = process->session,
                              .foreground = process->foreground,
                              .ignored_signals = process->ignored_signals,
                              .blocked_signals = process->blocked_signals,
                              .limits.open_files = process->open_files,
                              .sink = *sandbox->common.sink};
    return resources_prepare(sandbox->common.ruleset, sandbox->common.sink, &sandbox->cgroup,
                             &launch->limits, error) &&
           resources_check_tmp(sandbox->common.ruleset->policy, sandbox->unsized,
                               sandbox->common.sink, error) &&
           prepare_confinement(sandbox, options, error) &&
           list_inherited(launch, confine_handoff(sandbox->confine), options, error);
}

static bool is_unsized(const struct ruleset *ruleset, const char *program)
{
    return ruleset->policy->limits.tmp_size.value && !bubblewrap_takes_size(program);
}

static bool start_sandbox(struct linux_sandbox *sandbox, const struct sandbox_options *options,
                          struct error *error)
{
    char program[PATH_MAX];
    struct launch launch;
    int ends[2];
    if (!bubblewrap_find(&sandbox->common.ruleset->context, sandbox->common.ruleset->filesystem,
                         program, error))
        return false;
    /* Or a sandbox that can't start at all would first warn of its fallbacks. */
    if (kernel_is_behind_sandbox() && kernel_filters_user_namespaces()) {
        diagnosis_of_launch("", error);
        return fail_within(error, "can't make the sandbox");
    }
    sandbox->unsized = is_unsized(sandbox->common.ruleset, program);
    if (!prepare_launch(sandbox, options, &launch, error) || !channel_open(ends, error))
        return false;
    AUTO_FD int ours = ends[0];
    AUTO_FD int theirs = ends[1];
    struct bubblewrap_options bubblewrap = {
        .program = program, .channel = theirs, .console = find_console(&options->process)};
    struct control_options control = {&sandbox->common, &sandbox->cgroup, launch.ignored_signals};
    if (!spawn_bubblewrap(sandbox, &bubblewrap, &launch, &control.bubblewrap, error))
        return false;
    control.channel = fd_take(&ours);
    sandbox->control = control_new(&control, error);
    /* Our copy of the init's end keeps the send from failing if bubblewrap has already exited. */
    if (!sandbox->control || !send_launch(sandbox, &launch, options, control.channel, error))
        return false;
    /* The sandbox has been started, and so keeps the user's setting. */
    if (options->interception->secrets.count && !core_dumps_omit_memory(error))
        return false;
    /* With no CA to make, the proxy's process starts while bubblewrap is making the namespaces. */
    if (!options->interception->terminates && !spawn_proxy(sandbox, error))
        return false;
    return bridge_start(sandbox->bridge, control.bubblewrap.pid, error) &&
           confine_show_policy(sandbox->confine, sandbox->common.ruleset, error);
}

struct sandbox *sandbox_start(struct event_base *base, const struct ruleset *ruleset,
                              const struct sandbox_options *options, const struct sink *sink,
                              struct error *error)
{
    struct linux_sandbox *sandbox = allocate(sizeof *sandbox, error);
    if (!sandbox)
        return NULL;
    *sandbox = (struct linux_sandbox){{base, ruleset, sink, options->events}, .cgroup.procs = -1};
    if (start_sandbox(sandbox, options, error))
        return &sandbox->common;
    sandbox_free(&sandbox->common);
    return NULL;
}

bool sandbox_set_ruleset(struct sandbox *common, const struct ruleset *ruleset, struct error *error)
{
    struct linux_sandbox *sandbox = linux_sandbox_of(common);
    if (!bridge_set_ruleset(sandbox->bridge, ruleset, error) ||
        !gateway_set_ruleset(sandbox->gateway, ruleset, error))
        return false;
    if (!confine_show_policy(sandbox->confine, ruleset, error))
        sink_warn(common->sink, "`picket check` in the sandbox is out of date: %s", error->text);
    return true;
}

void sandbox_set_secret(struct sandbox *sandbox, const char *name, const char *value)
{
    bridge_set_secret(linux_sandbox_of(sandbox)->bridge, name, value);
}

bool sandbox_flush(struct sandbox *sandbox, const struct flush_limits *limits)
{
    gateway_close(linux_sandbox_of(sandbox)->gateway);
    return bridge_flush(linux_sandbox_of(sandbox)->bridge, limits);
}

void sandbox_free(struct sandbox *common)
{
    struct linux_sandbox *sandbox = linux_sandbox_of(common);
    /* The proxy's process exits meanwhile. */
    if (common->ended) {
        control_free(sandbox->control);
        sandbox->control = NULL;
    }
    /* Otherwise the bridge is freed first, so that an init that is waiting on it exits. */
    interception_files_close(&sandbox->interception_files);
    confine_free(sandbox->confine);
    gateway_free(sandbox->gateway);
    bridge_free(sandbox->bridge);
    control_free(sandbox->control);
    cgroup_remove(&sandbox->cgroup);
    free(sandbox);
}

bool sandbox_closes_later_sockets(const struct policy *policy)
{
    return landlock_abi() >= LANDLOCK_ABI_WITH_SOCKETS && !policy->allow_nested_sandboxes.on &&
           !policy->network.allow_all_unix_sockets.on;
}

bool sandbox_describe(const struct ruleset *ruleset, const struct sink *sink,
                      struct sandbox_description *out, struct error *error)
{
    static const struct strvec no_ports;
    if (!bridge_describe(ruleset, &(struct bridge_options){.ports = &no_ports}, &out->network,
                         error))
        return false;
    struct confine_options options = {.own_network = net_rules_mode(ruleset->network) != NET_HOST};
    struct confine *described = confine_new(ruleset, &options, sink, error);
    if (!described)
        return false;
    confine_describe(described, &out->filesystem);
    confine_free(described);
    char program[PATH_MAX];
    struct error missing;
    bool found = bubblewrap_find(&ruleset->context, ruleset->filesystem, program, &missing);
    resources_describe(ruleset, found && is_unsized(ruleset, program), &out->limits);
    return true;
}
