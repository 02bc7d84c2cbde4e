#include "launcher/darwin/host.h"

#include "base/text.h"
#include "launcher/seatbelt/profile.h"
#include <libproc.h>
#include <sys/proc.h>
#include <unistd.h>

/* libSystem has this, though the SDK doesn't declare it. It returns 0 if allowed, 1 if denied. */
int sandbox_check(pid_t pid, const char *operation, int filter, ...);
#define FILTER_GLOBAL_NAME 2
#define CHECK_NO_REPORT 0x40000000

/* Room for processes that start between the two calls of proc_listpids. */
#define SPARE_BYTES 4096

const char host_sandbox_exec[] = "/usr/bin/sandbox-exec";
const char host_log[] = "/usr/bin/log";

bool host_folder(enum host_folder which, char out[PATH_MAX])
{
    char path[PATH_MAX];
    int name = which == HOST_CACHE ? _CS_DARWIN_USER_CACHE_DIR : _CS_DARWIN_USER_TEMP_DIR;
    size_t size = confstr(name, path, sizeof path);
    return size && size <= sizeof path && realpath(path, out);
}

static int check_service(pid_t pid, const char *name)
{
    return sandbox_check(pid, "mach-lookup", FILTER_GLOBAL_NAME | CHECK_NO_REPORT, name);
}

/* Only this run's processes may look up the tag but not the control name. */
bool host_processes(const char *tag, struct buffer *procs)
{
    char control[128];
    int size = proc_listpids(PROC_UID_ONLY, geteuid(), NULL, 0);
    AUTO_FREE pid_t *pids = size > 0 ? malloc((size_t)size + SPARE_BYTES) : NULL;
    if (!pids || !text_format(control, sizeof control, "%s" SEATBELT_CONTROL_SUFFIX, tag))
        return false;
    size = proc_listpids(PROC_UID_ONLY, geteuid(), pids, size + SPARE_BYTES);
    for (int i = 0; i < size / (int)sizeof *pids; i++) {
        struct proc_bsdshortinfo info;
        if (pids[i] > 1 && check_service(pids[i], control) == 1 &&
            check_service(pids[i], tag) == 0 &&
            proc_pidinfo(pids[i], PROC_PIDT_SHORTBSDINFO, 0, &info, sizeof info) == sizeof info &&
            info.pbsi_status != SZOMB)
            buffer_add(procs, &(struct proc_entry){pids[i], info.pbsi_status == SSTOP},
                       sizeof(struct proc_entry));
    }
    return size > 0 && !procs->failed;
}
