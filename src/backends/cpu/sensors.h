/* What the kernel says of some CPUs from moment to moment, while another process loads them. */
#pragma once

#include <jansson.h>

/* It starts zeroed, and holds the totals of the last reading. */
typedef struct {
    double at_seconds, idle_seconds, steal_seconds, waiting_seconds;
} cpu_sensors;

/* Whichever there are of "clock" (MHz) and "temperature"; and since the last reading, "utilisation"
 * (%) and "steal" of `cpus`, and "run_queue_wait": the share of the time in which some thread of
 * the machine waited for a CPU. `root` is "" or a folder that stands in for "/". */
json_t *cpu_sensors_read(cpu_sensors *self, const char *root, const json_t *cpus);

/* The clock of one CPU in MHz, and the hottest of the processors' sensors in °C; NAN if unknown. */
double cpu_clock_mhz(const char *root, unsigned cpu);
double cpu_temperature_celsius(const char *root);

/* For how long that CPU's package has been throttled for heat; NAN if unknown. */
double cpu_hot_seconds(const char *root, unsigned cpu);
