/* Compiles records in the OSV format into a malware list. Only records of malicious code count:
 * those with a MAL- id or alias, with CWE-506, or in RustSec's category "malicious". Ordinary
 * vulnerabilities are left to the package managers' audits. `{0}` is a compiler with no records. */
#pragma once

#include "policy/packages/ecosystem.h"

#define OSV_MAX_FILE_BYTES ((size_t)256 << 20)
#define OSV_MAX_LIST_BYTES ((size_t)256 << 20)

struct osv_compiler {
    struct buffer lines;
    size_t records, withdrawn;
    size_t malicious[ECOSYSTEM_COUNT]; /* in the order of `ecosystems` */
    size_t unusable; /* of another ecosystem, or with no readable name or version */
};

void osv_compiler_free(struct osv_compiler *compiler);
/* Adds a file's text: one record, an array of them, or several in a row. */
bool osv_compiler_add(struct osv_compiler *compiler, const char *text, size_t size,
                      struct error *error) MUST_USE;
/* Appends the whole list. The compiler can then only be freed. */
bool osv_compiler_finish(struct osv_compiler *compiler, int64_t now, struct buffer *out,
                         struct error *error) MUST_USE;
