/* Reads OSV records from a zip archive, a folder, a JSON file or a URL. An archive is streamed, so
 * only one record is in memory at a time. libarchive is loaded on first use, and a URL is fetched
 * by the system's curl, which knows the user's proxies and CAs. */
#pragma once

#include "policy/core/context.h"
#include "policy/packages/osv.h"

#define OSV_MAX_FOLDER_DEPTH 32

/* With `progress` it draws a bar on standard error. */
bool osv_source_read(const char *source, const struct context *context, bool progress,
                     struct osv_compiler *compiler, struct error *error) MUST_USE;
