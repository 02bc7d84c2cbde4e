#include "launcher/init/own_filter.h"

#include "base/text.h"
#include "launcher/init/protocol/launch.h"
#include "netns/channel.h"
#include <arpa/inet.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "own_filters.inc"

#define SENT_BY_FILTER 1 /* the kernel's SYS_SECCOMP, which no process can forge */

/* A signal handler takes no argument of ours. These are set once, before it is installed. */
static struct {
    const char *name;
    int channel;
} reporter;

/* The call may have come from inside malloc, so the message is built on the stack. */
static void report_refused_call(int number, siginfo_t *info, void *context)
{
    struct {
        uint32_t status, size;
        char text[256];
    } body = {htonl(1)};
    struct error ignored;
    (void)number;
    (void)context;
    if (info->si_code != SENT_BY_FILTER)
        return;
    text_format(body.text, sizeof body.text,
                "%s was ended for making system call %d, which its filter doesn't allow; please "
                "report this as a bug in picket",
                reporter.name, info->si_syscall);
    size_t size = strlen(body.text) + 1;
    body.size = htonl((uint32_t)size);
    (void)!channel_send(reporter.channel, LAUNCH_FAILED, &body,
                        sizeof body - sizeof body.text + size, NULL, 0, &ignored);
    _exit(1);
}

bool own_filter_enter(enum own_process process, int channel, struct error *error)
{
    static const char *const names[OWN_COUNT] = {[OWN_INIT] = "the sandbox's init",
                                                 [OWN_KEEPER] = "the mask keeper",
                                                 [OWN_JUDGE] = "the command judge",
                                                 [OWN_SSH_JUDGE] = "the command judge"};
    struct sigaction action = {.sa_sigaction = report_refused_call,
                               .sa_flags = SA_SIGINFO | SA_RESTART};
    sigset_t refusal;
    reporter.name = names[process];
    reporter.channel = channel;
    sigemptyset(&refusal);
    sigaddset(&refusal, SIGSYS);
    /* SPEC_ALLOW is for the reason that launcher/init/broker/filter.c gives. */
    return (sigaction(SIGSYS, &action, NULL) == 0 &&
            sigprocmask(SIG_UNBLOCK, &refusal, NULL) == 0 &&
            prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
            syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW,
                    &own_filters[process]) == 0) ||
           fail_errno(error,
                      "can't install the seccomp filter of %s; picket needs a kernel with "
                      "seccomp filters, and a container that allows them",
                      names[process]);
}
