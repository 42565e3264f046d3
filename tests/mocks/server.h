/* A made-up GPU server, shared by the stand-ins for NVIDIA's libraries. Its cards are tiny and
 * slow, their clock is invented, and no figure of theirs means anything.
 *
 * The environment describes it:
 *   STAND_IN_STATE       a folder in which its processes leave marks for each other
 *   STAND_IN_CARDS       how many, 8 by default
 *   STAND_IN_FAULTS      such as "slow:3,x4:5": a fault, and the card by its place on the bus
 *   STAND_IN_NAME, STAND_IN_CAPABILITY, STAND_IN_DRIVER, STAND_IN_MEMORY, STAND_IN_NETWORK
 * A caller that breaks a documented rule is aborted, with the rule as its last words. */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { MOST_CARDS = 16, NVLINKS = 18 };

#define RULE(holds, rule)                                                                          \
    ((holds) ? (void)0 : (fprintf(stderr, "broken rule: %s\n", rule), abort()))

long server_setting(const char *name, long otherwise);
int server_cards(void);
bool has_fault(int card, const char *fault);

int bus_of(int card);

/* Marks last for the run. Setting one returns how often it has been set. */
int set_mark(int card, const char *name);
bool has_mark(int card, const char *name);

/* A lock lasts until its descriptor is closed. Taking one that another holds gives -1. */
int take_lock(int card, const char *name);
bool is_locked(int card, const char *name);
