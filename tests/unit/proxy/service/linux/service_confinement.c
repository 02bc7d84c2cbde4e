#include "base/fd.h"
#include "proxy/service/platform.h"
#include "tests/support/unit.h"
#include <errno.h>
#include <fcntl.h>
#include <linux/landlock.h>
#include <linux/seccomp.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define OWN_FILE "/tmp/own"

static bool read_hosts(void)
{
    return open("/etc/hosts", O_RDONLY) >= 0;
}

static bool make_tcp_socket(void)
{
    return socket(AF_INET, SOCK_STREAM, 0) >= 0;
}

static bool make_unix_socket(void)
{
    return socket(AF_UNIX, SOCK_STREAM, 0) >= 0;
}

static bool read_own_file(void)
{
    return open(OWN_FILE, O_RDONLY) >= 0;
}

static bool write_own_file(void)
{
    return open(OWN_FILE, O_WRONLY) >= 0;
}

static bool truncate_by_opening(void)
{
    /* Landlock would say EACCES here, but not for a file that may be read. */
    return open(OWN_FILE, O_RDONLY | O_TRUNC) >= 0 || errno != EPERM;
}

static bool start_a_program(void)
{
    return execl("/bin/true", "true", (char *)NULL) == 0;
}

static bool succeeds(bool (*attempt)(void), bool confined)
{
    struct error error;
    int status = 0;
    pid_t child = fork();
    if (child == 0 && confined && !platform_confine(&(struct sink){.strict = true}, &error))
        _exit(2);
    if (child == 0)
        _exit(!attempt());
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFEXITED(status));
    assert_int_not_equal(WEXITSTATUS(status), 2);
    return WEXITSTATUS(status) == 0;
}

/* A kernel that has seccomp filters fails with EFAULT when the filter is NULL. */
static bool kernel_has_landlock_and_seccomp(void)
{
    return syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_CREATE_RULESET_VERSION) > 0 &&
           syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, NULL) < 0 && errno == EFAULT;
}

static void a_worker_keeps_the_network_and_loses_the_rest(void **state)
{
    (void)state;
    static bool (*const lost[])(void) = {make_unix_socket, read_own_file, write_own_file,
                                         truncate_by_opening, start_a_program};
    if (!kernel_has_landlock_and_seccomp()) {
        print_message("this kernel lacks Landlock or seccomp filters\n");
        skip();
    }
    AUTO_FD int own = creat(OWN_FILE, 0600);
    assert_true(own >= 0);
    assert_true(succeeds(read_hosts, true) && succeeds(make_tcp_socket, true));
    for (size_t i = 0; i < COUNT_OF(lost); i++)
        if (succeeds(lost[i], true) || !succeeds(lost[i], false))
            fail_msg("attempt %zu", i);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_worker_keeps_the_network_and_loses_the_rest),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
