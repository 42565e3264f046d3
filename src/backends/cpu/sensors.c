#include "backends/cpu/sensors.h"

#include "backends/cpu/procfs.h"
#include "util/alloc.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/json.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Frees the text. */
static double take_number(char *text)
{
    const double number = system_number(text, "");
    free(text);
    return number;
}

double cpu_clock_mhz(const char *root, unsigned cpu)
{
    return take_number(file_read_system("%s/sys/devices/system/cpu/cpu%u/cpufreq/scaling_cur_freq",
                                        root, cpu)) /
           1000;
}

double cpu_hot_seconds(const char *root, unsigned cpu)
{
    return take_number(file_read_system(
               "%s/sys/devices/system/cpu/cpu%u/thermal_throttle/package_throttle_total_time_ms",
               root, cpu)) /
           1000;
}

double cpu_temperature_celsius(const char *root)
{
    static const char *const of_processors[] = {"coretemp", "k10temp", "zenpower", "cpu_thermal"};
    double hottest = NAN;
    for (int i = 0;; i++) {
        char *name = file_read_system("%s/sys/class/hwmon/hwmon%d/name", root, i);
        if (!name) {
            return hottest;
        }
        if (text_starts_with_any(name, of_processors, COUNT_OF(of_processors))) {
            hottest = fmax(hottest, take_number(file_read_system(
                                        "%s/sys/class/hwmon/hwmon%d/temp1_input", root, i)) /
                                        1000);
        }
        free(name);
    }
}

static double waiting_seconds(const char *root)
{
    char *text = file_read_system("%s/proc/pressure/cpu", root);
    const double total = system_number(text ? strstr(text, "total=") : NULL, "total=");
    free(text);
    return total / 1e6;
}

static double share_of(double seconds, double whole_seconds)
{
    return isnan(seconds) ? NAN : round(1000 * fmax(0, fmin(1, seconds / whole_seconds))) / 1000;
}

json_t *cpu_sensors_read(cpu_sensors *self, const char *root, const json_t *cpus)
{
    const cpu_sensors before = *self;
    char *stat = file_read_system("%s/proc/stat", root);
    *self = (cpu_sensors){clock_seconds(), .waiting_seconds = waiting_seconds(root)};
    for (size_t i = 0; i < json_array_size(cpus); i++) {
        const json_t *cpu = json_array_get(cpus, i);
        self->idle_seconds +=
            procfs_cpu_seconds(stat, cpu, CPU_IDLE) + procfs_cpu_seconds(stat, cpu, CPU_IO_WAIT);
        self->steal_seconds += procfs_cpu_seconds(stat, cpu, CPU_STEAL);
    }
    free(stat);
    const double seconds = self->at_seconds - before.at_seconds;
    const double cpu_seconds = seconds * (double)json_array_size(cpus);
    return json_pack(
        "{sf so so so so so}", "at", self->at_seconds, "clock",
        json_figure(cpu_clock_mhz(root, (unsigned)json_integer_value(json_array_get(cpus, 0)))),
        "temperature", json_figure(cpu_temperature_celsius(root)), "utilisation",
        json_figure(
            round(100 - 100 * share_of(self->idle_seconds - before.idle_seconds, cpu_seconds))),
        "steal", json_figure(share_of(self->steal_seconds - before.steal_seconds, cpu_seconds)),
        "run_queue_wait",
        json_figure(share_of(self->waiting_seconds - before.waiting_seconds, seconds)));
}
