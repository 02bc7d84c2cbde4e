/* The supervisor's side of one joined command, from its client's CONTROL_JOIN until that client
 * hangs up. It checks the command, hands it to the spawner, and collects its denials. */
#pragma once

#include "launcher/named/host.h"
#include "launcher/named/linux/background.h"
#include "launcher/named/linux/open_ports.h"

/* What all of a sandbox's guests share. The host fills it in, and owns the descriptors. */
struct guest_list {
    struct event_base *base;
    struct run *run;
    const struct sink *sink; /* the whole sandbox's */
    const struct summary_maker *summaries;
    const struct named_host_options *options;
    int spawner;   /* the channel to it */
    int terminals; /* the sandbox's /dev/pts; -1 until the sandbox is ready */
    bool ending;
    void (*on_empty)(void *argument);
    void (*catch_up)(void *argument); /* reads what the spawner has sent so far */
    void *argument;
    /* The members below start as zeros. */
    LIST_HEAD(, guest) guests;
    uint32_t count, last_serial;
    struct background_list background;
    struct open_ports ports;
};

/* Takes over the connection. The guest is welcomed at once if the sandbox is ready. */
void guests_add(struct guest_list *list, int connection);
/* Call once the sandbox is ready. */
void guests_welcome(struct guest_list *list);
/* These two take SPAWN_BEGUN and SPAWN_GONE. */
void guests_command_begun(struct guest_list *list, uint32_t serial, uint32_t command);
void guests_command_gone(struct guest_list *list, uint32_t command);
/* A record goes to its own command, and one that names none, such as the proxy's, to all. */
void guests_record(struct guest_list *list, const struct record *record);
void guests_note(struct guest_list *list, enum note_level level, const char *text);
/* Call before the run is freed. The connections stay open until guests_clear. */
void guests_drop_reports(struct guest_list *list);
void guests_clear(struct guest_list *list);
