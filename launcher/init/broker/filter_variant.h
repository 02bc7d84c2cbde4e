/* The variants of the system-call filter, which its generator and the init share. A variant's
 * number is one of the kinds of traps, plus any of the options. */
#pragma once

enum filter_traps {
    TRAPS_NOTHING, /* the filter only refuses calls */
    TRAPS_EXEC,    /* writes are native */
    TRAPS_WRITES,
    TRAPS_READS_TOO,
};

#define VARIANT_TRAPS 3U
#define VARIANT_TRACED 4U /* also traps the calls that the tracer needs */
#define VARIANT_NESTS 8U  /* allows user namespaces and mounts */
#define VARIANT_COUNT 16U
