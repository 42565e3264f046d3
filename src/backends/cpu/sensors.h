/* The kernel's readings of some CPUs while another process loads them. What is unknown is NAN.
 *
 * `root` is "" or a folder that replaces "/". */
#pragma once

#include "util/list.h"

/* It starts zeroed, and holds the totals of the last reading. */
typedef struct {
    double at_seconds, idle_seconds, steal_seconds, waiting_seconds;
} cpu_sensors;

typedef struct {
    double at_seconds; /* from clock_seconds() */
    double clock_mhz;
    double temperature_celsius;

    /* Since the last reading. */
    double utilisation_percent;
    double steal;          /* a share of the CPUs' time */
    double run_queue_wait; /* the share of the time in which any thread waited for a CPU */
} cpu_reading;

cpu_reading cpu_sensors_read(cpu_sensors *self, const char *root, const index_list *cpus);

double cpu_clock_mhz(const char *root, unsigned cpu);

/* That of the hottest of the processors' sensors. */
double cpu_temperature_celsius(const char *root);

/* For how long that CPU's package has been thermally throttled. */
double cpu_hot_seconds(const char *root, unsigned cpu);
