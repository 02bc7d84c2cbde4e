/* Turns the kernel's reports of what a profile denied into records. */
#pragma once

#include "policy/core/record.h"
#include "policy/fs/fs_rules.h"

/* `line` is one of `log stream --style ndjson`. Any that is not the kernel's report of a denial
 * under this tag is passed over. */
void seatbelt_report_denial(const char *line, const char *tag, const struct fs_rules *rules,
                            const struct sink *sink);
