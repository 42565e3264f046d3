#include "backends/cpu/sensors.h"

#include "backends/cpu/procfs.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

double cpu_clock_mhz(const char *root, unsigned cpu)
{
    return procfs_number("", "%s/sys/devices/system/cpu/cpu%u/cpufreq/scaling_cur_freq", root,
                         cpu) /
           1000;
}

double cpu_hot_seconds(const char *root, unsigned cpu)
{
    return procfs_number(
               "",
               "%s/sys/devices/system/cpu/cpu%u/thermal_throttle/package_throttle_total_time_ms",
               root, cpu) /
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
            hottest =
                fmax(hottest,
                     procfs_number("", "%s/sys/class/hwmon/hwmon%d/temp1_input", root, i) / 1000);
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

cpu_reading cpu_sensors_read(cpu_sensors *self, const char *root, const index_list *cpus)
{
    const cpu_sensors before = *self;
    char *stat = file_read_system("%s/proc/stat", root);
    *self = (cpu_sensors){clock_seconds(), .waiting_seconds = waiting_seconds(root)};
    FOR_EACH (cpu, cpus) {
        self->idle_seconds += procfs_cpu_seconds(stat, *cpu, CPU_COLUMN_IDLE) +
                              procfs_cpu_seconds(stat, *cpu, CPU_COLUMN_IO_WAIT);
        self->steal_seconds += procfs_cpu_seconds(stat, *cpu, CPU_COLUMN_STEAL);
    }
    free(stat);
    const double seconds = self->at_seconds - before.at_seconds;
    const double cpu_seconds = seconds * (double)cpus->count;
    const double idle = share_of(self->idle_seconds - before.idle_seconds, cpu_seconds);
    return (cpu_reading){
        .at_seconds = self->at_seconds,
        .clock_mhz = cpu_clock_mhz(root, cpus->count > 0 ? (unsigned)cpus->items[0] : 0),
        .temperature_celsius = cpu_temperature_celsius(root),
        .utilisation_percent = round(100 - 100 * idle),
        .steal = share_of(self->steal_seconds - before.steal_seconds, cpu_seconds),
        .run_queue_wait = share_of(self->waiting_seconds - before.waiting_seconds, seconds)};
}
