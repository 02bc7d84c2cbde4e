/* What a profile needs to know of the disk, since Seatbelt sees each path as the disk spells it. */
#pragma once

#include "launcher/sandbox.h"
#include "policy/fs/fs_rules.h"

/* A copy of the rules with the letter case and Unicode form of the folders and files that exist.
 * The caller frees it; it borrows from the original. */
struct fs_rules *lookup_spellings(const struct fs_rules *rules, struct error *error);
/* Adds the files that denied names on PATH are links to. */
bool lookup_programs(const struct ruleset *ruleset, const struct sink *sink, struct strvec *out,
                     struct error *error) MUST_USE;
void lookup_terminals(const struct sandbox_process *process, struct strvec *out);
