/* What the check at exec learns about a call: from the caller's memory, from the file, and from
 * /proc. A struct of facts owns what it points to; set `call`, and the rest to zero. */
#pragma once

#include "launcher/init/exec/exec_check.h"
#include "policy/exec/command_check.h"

#define EXEC_MAX_ARGUMENT_BYTES ((size_t)8 << 20) /* more than the kernel takes */

struct exec_facts {
    const struct exec_call *call;
    struct command_exec exec;
    int kernel_errno; /* the errno with which the kernel would refuse the file anyway, or 0 */
    struct arena arena;
};

void exec_facts_free(struct exec_facts *facts);

/* Fills in all of `exec` but its caller. Returns 0 or an errno. */
int exec_facts_read(struct exec_facts *facts);
/* Whether the kernel is certain to fail the call with ENOENT, as it does most of a PATH search. */
bool exec_facts_surely_missing(const struct exec_facts *facts);
/* Adds the facts that are costly to learn. They can only lift a denial, so call it after one. */
void exec_facts_add_caller(struct exec_facts *facts, struct command_context *context);
/* The caller's working directory; "/" if it can't be learnt. */
const char *exec_facts_cwd(struct exec_facts *facts);
