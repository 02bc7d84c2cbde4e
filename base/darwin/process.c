#include "base/process.h"

#include <crt_externs.h>
#include <libproc.h>
#include <unistd.h>

bool process_program(char out[PATH_MAX])
{
    return proc_pidpath(getpid(), out, PATH_MAX) > 0;
}

/* On macOS, a shared library can't refer to `environ` directly. */
const char *const *process_environment(void)
{
    return (const char *const *)*_NSGetEnviron();
}
