#include "launcher/darwin/probe.h"

#include "base/file.h"
#include "launcher/darwin/child.h"
#include "launcher/darwin/host.h"
#include <string.h>
#include <sysexits.h>

#define MOST_BYTES (1 << 20)

bool probe_suspects(int status)
{
    return status == EX_DATAERR || status == EX_OSERR;
}

static const char *remedy_for(const char *stderr_text)
{
    if (strstr(stderr_text, "sandbox_apply"))
        return "macOS doesn't nest sandboxes, so run picket outside the one that it is in";
    if (strstr(stderr_text, "exceeds maximum"))
        return "the profile is too large, so name folders or globs instead of many single paths";
    return "please report this, with the output of `picket config plan --platform macos`";
}

/* sandbox-exec reaches execvp, and fails there, only if it has applied the profile. */
bool probe_profile(const char *profile, struct error *error)
{
    AUTO_BUFFER struct buffer output = {0};
    struct system_tool tool;
    if (!tool_start(&tool,
                    (const char *[]){host_sandbox_exec, "-p", profile, "/dev/null/none", NULL},
                    error))
        return false;
    bool got_output = file_read_fd(tool.output, MOST_BYTES, &output, error);
    tool_end(&tool);
    const char *stderr_text = buffer_text(&output);
    return got_output && (strstr(stderr_text, "execvp") ||
                          fail(error, "%.*s\n%s", (int)strcspn(stderr_text, "\n"), stderr_text,
                               remedy_for(stderr_text)));
}
