/* Looks up what a profile needs from the disk, since Seatbelt matches paths as they are stored. */
#pragma once

#include "launcher/sandbox.h"
#include "policy/fs/fs_rules.h"

/* A copy of the rules with the letter case and Unicode form of the folders and files that exist.
 * The caller frees it; it borrows from the original. */
struct fs_rules *lookup_spellings(const struct fs_rules *rules, struct error *error);
/* Adds the targets of the denied programs on PATH that are symlinks. */
bool lookup_programs(const struct ruleset *ruleset, const struct sink *sink, struct strvec *out,
                     struct error *error) MUST_USE;
void lookup_terminals(const struct sandbox_process *process, struct strvec *out);
