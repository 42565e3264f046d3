/* One device of a soak, as its supervisor sees it: the cases that take turns on it, a round each.
 */
#pragma once

#include "commands/soak/tests.h"

typedef struct {
    const char *name;
    index_list cases;   /* in the order in which its worker has them */
    size_t turn;        /* the place among them of the case of the open round */
    soaked_tests tests; /* its worker has them after the cases */
    size_t testing;     /* the place among those of the test that has the step, or NO_INDEX */
    size_t rounds;
    double loaded_seconds; /* of all its intervals */
    open_round round;
    char *fingerprint;
    double hot_seconds;   /* for which the CPU had been throttled when the round began */
    double asked_seconds; /* when its worker was given the last step */
    size_t pulses;
    size_t suspensions;        /* of the run, at its worker's last reply */
    size_t spoilt;             /* intervals in a row that a suspension fell into */
    number_list own_processes; /* on a GPU: their ids */
    bool on_gpu;
    bool resting; /* its worker is idle after that step */
} soaked_device;

typedef LIST(soaked_device) soaked_device_list;

/* The devices that have a tuned case of the load. The tests of other devices are given up. */
soaked_device_list list_soaked_devices(execution *shared);
void soaked_devices_free(soaked_device_list *list);

/* The plan's index of the case that has that place in the worker. */
size_t device_case_at(const soaked_device *self, size_t place);

void device_begin_round(soaked_device *self, const execution *shared, double length_seconds);

/* Returns whether a suspension of the run may have touched the interval that has just ended. If so
 * it drops the open round, so that the same case has its turn again. */
bool device_drop_if_suspended(soaked_device *self);

/* Adds a worker's reply to the open round, and returns whether that is complete. */
bool device_add_interval(soaked_device *self, const execution *shared, const task_reply *reply);

/* Reports the open round, unless it is too short to say anything. The next case then has its turn.
 */
void device_end_round(soaked_device *self, execution *shared);

/* Whether it is a GPU, and one of its cases has too few rounds for a verdict. */
bool device_lacks_rounds(const soaked_device *self, const execution *shared);

/* Fails the case that the reply is about, with the time of the failure, and gives up the others. */
void device_fail(const soaked_device *self, execution *shared, const task_reply *reply);

/* After a reading: notes the processes that have joined ours on a GPU. */
void device_note_processes(soaked_device *self, execution *shared);
