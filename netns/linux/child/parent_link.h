/* The requests that the proxy's process makes of its parent, most of them through a sink. A send
 * waits while the parent is behind, so no record is lost. The caller owns the struct. */
#pragma once

#include "base/table.h"
#include "netns/linux/child_protocol.h"
#include "netns/socket_owner.h"

struct parent_link {
    int replies;
    struct sink sink;
    struct table questions; /* that are not answered yet */
    uint64_t last_question;
};

/* Makes `link->sink` lead to the parent's, with the flags in `start`. */
void parent_link_open_sink(struct parent_link *link, const struct child_start *start);
/* Every question must have been answered or withdrawn. */
void parent_link_free(struct parent_link *link);

/* A failure is ignored: if the parent has gone, the event loop is about to find that out. */
void parent_link_send(enum child_request request, const struct buffer *body);
/* Passes on the user's answer, unless the question has been withdrawn. */
void parent_link_answer(struct parent_link *link, uint64_t question, bool allowed);
bool parent_link_name_owner(const struct parent_link *link, uint32_t inode,
                            char name[PROGRAM_NAME_SIZE]);
