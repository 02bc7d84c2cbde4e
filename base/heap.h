/* The C library's heap. */
#pragma once

/* Gives the heap's free pages back to the system. The allocator would keep them, and so a process
 * that lives long would stay at the size of its worst burst. */
void heap_trim(void);
