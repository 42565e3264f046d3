/* Two teams in one process, as in a soak: the threads that start later must not share one CPU. */
#include "backends/cpu/cpu.h"
#include "check.h"

#include <dlfcn.h>
#include <pthread.h>
#include <sched.h>

static int inherited_cpus;

static int count_own_cpus(void)
{
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    return CPU_COUNT(&allowed);
}

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int pthread_create(pthread_t *thread, const pthread_attr_t *how, void *(*work)(void *), void *data)
{
    __typeof__(pthread_create) *create = NULL;
    *(void **)&create = dlsym(RTLD_NEXT, "pthread_create");
    inherited_cpus = count_own_cpus();
    return create(thread, how, work, data);
}

TEST(new_threads_and_a_library_get_all_cpus_of_their_team)
{
    cpu_set_t allowed;
    size_t cpus[3];
    size_t count = 0;
    sched_getaffinity(0, sizeof allowed, &allowed);
    for (size_t cpu = 0; cpu < CPU_SETSIZE && count < 2; cpu++) {
        cpus[count] = cpu;
        count += CPU_ISSET(cpu, &allowed) != 0;
    }
    if (count < 2) {
        skip();
    }
    cpus[2] = cpus[0];
    const cpu_placement small = {{cpus, 2}};
    const cpu_placement large = {{cpus, 3}};
    device *load = NULL;
    device *test = NULL;
    error problem;
    assert_true(cpu_open(&small, &load, &problem));
    assert_int_equal(count_own_cpus(), 1);

    inherited_cpus = 0;
    assert_true(cpu_open(&large, &test, &problem));
    assert_int_equal(inherited_cpus, 2);

    cpu_make_room_for_library(load);
    assert_true(cpu_resume(test, &problem));
    assert_int_equal(count_own_cpus(), 1);
    assert_true(cpu_resume(load, &problem));
    assert_int_equal(count_own_cpus(), 2);
    test->ops->close(test);
    load->ops->close(load);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(new_threads_and_a_library_get_all_cpus_of_their_team),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
