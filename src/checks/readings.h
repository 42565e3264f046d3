/* What NVML's readings say of a card. Where there are none, nothing is wrong and all is unknown. */
#pragma once

#include "model/run.h"

/* Why a card's clock is held down. A power cap is normal under load, and has no name here. */
enum {
    HARDWARE_SLOWDOWN = 0x8,
    SOFTWARE_THERMAL = 0x20,
    HARDWARE_THERMAL = 0x40,
    POWER_BRAKE = 0x80,
};

/* "before", "after", "lost", "xids" and "samples"; or NULL. */
const json_t *card_readings(const run *whole, const char *device);

bool card_is_lost(const run *whole, const char *device);

/* Whether another process had work or memory on the card. */
bool card_is_shared(const run *whole, const char *device);

/* The share of the samples that had any of those reasons; 0 where that was only a blip. */
double throttled_share(const run *whole, const char *device, int64_t reasons);

/* The highest sample of a signal from when the card was awake, or NAN. Idle links slow down. */
double highest_sample(const run *whole, const char *device, const char *signal);

/* The median of a signal while the result's rounds were timed, or NAN. */
double sample_during(const run *whole, const result *each, const char *signal);

/* How many of a health reading's or a card's "nvlinks" are up. */
size_t nvlinks_up(const json_t *holder);

/* The most NVLinks that are up on any card of the same name. */
size_t nvlinks_of_siblings(const run *whole, const json_t *card);

/* "PCIe 4.0 x4, and should be 5.0 x16", or NULL where the link is as it should be, or unknown. The
 * caller frees it. */
char *describe_degraded_pcie(const run *whole, const json_t *card);

/* card_label() of a device, or its bare name where the run has no such card. The caller frees it.
 */
char *device_label(const run *whole, const char *device);

/* The card to blame for a result. Of a link's two, it is the one that has a part in more of the
 * results that `faulty` marks. */
const char *card_to_blame(const run *whole, const result *each, const bool *faulty);
