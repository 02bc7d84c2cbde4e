/* What the generators of filters share: building one with libseccomp, and printing it as C. On any
 * failure these print the cause and exit, which stops the build. */
#pragma once

#include <linux/filter.h>
#include <seccomp.h>
#include <stddef.h>

#define LOW_HALF 0xffffffffU

/* `result` is a negative errno on failure, as libseccomp's are. */
void require_success(int result, const char *what);
/* Call this first. `name` is libseccomp's, or NULL for the machine that builds. */
uint32_t choose_architecture(const char *name);

/* `otherwise` is the action for a call that no rule matches. */
scmp_filter_ctx start_filter(const uint32_t *abis, size_t count, uint32_t otherwise,
                             uint32_t other_abis);
void add_rule(scmp_filter_ctx filter, uint32_t action, const char *name, unsigned count,
              const struct scmp_arg_cmp *conditions);
struct scmp_arg_cmp masked(unsigned argument, uint32_t mask, uint32_t value);
/* Prints the filter's instructions and the end of their array, and releases it. */
void finish_filter(scmp_filter_ctx filter);

void print_instruction(struct sock_filter code);
/* Prints code that returns `action` if the number loaded is at least `first` and below `end`. */
void print_range(uint32_t first, uint32_t end, uint32_t action);
