/* Turns the kernel's reports of what a profile denied into records. */
#pragma once

#include "policy/core/record.h"
#include "policy/fs/fs_rules.h"

/* `line` comes from `log stream --style ndjson`. It is ignored unless it is the kernel's report of
 * a denial with this tag. */
void seatbelt_report_denial(const char *line, const char *tag, const struct fs_rules *rules,
                            const struct sink *sink);
