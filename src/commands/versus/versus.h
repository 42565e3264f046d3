/* What `versus` adds to the judging and the report of a run. commands/table.c lists both.
 *
 * A contender is a framework or a program in one mode; truepeak is always the first. A matchup is
 * one piece of work on one device, with a case for each contender. */
#pragma once

#include "checks/check.h"
#include "report/command_view.h"

static inline const char *contender_name(const result *each)
{
    return property_text(&each->params, "contender");
}

static inline const char *contender_mode(const result *each)
{
    return property_text(&each->params, "mode");
}

/* Compares each contender with its matchup's baseline, and reports those that failed. */
extern const check versus_check;

/* A table and a chart for each matchup. */
extern const command_view versus_view;
