/* What a profile keeps of the one that it includes. */
#include "check.h"
#include "plan/profile.h"
#include "tree_builder.h"

static profile_settings settings_of(const char *root, const char *text)
{
    cpu_machine machine;
    profile_settings settings = {0};
    error problem;
    assert_true(cpu_machine_discover(&machine, &problem));
    machine.memory.bytes = 0x1p40;
    plan cases = plan_empty(&machine);
    char *path = format_string("%s/profile.yaml", root);
    put(root, "profile.yaml", text);
    assert_true(profile_load(path, &cases, &settings, &problem));
    free(path);
    plan_free(&cases);
    cpu_machine_free(&machine);
    return settings;
}

TREE_TEST(a_budget_replaces_both_of_the_included_ones)
{
    const profile_settings kept = settings_of(*root, "include: acceptance\n");
    assert_near(kept.budget_seconds, 120);
    assert_near(kept.gpu_budget_seconds, 180);

    const profile_settings one = settings_of(*root, "include: acceptance\nbudget: 10m\n");
    assert_near(one.budget_seconds, 600);
    assert_true(one.gpu_budget_seconds == 0);

    const profile_settings both =
        settings_of(*root, "include: acceptance\nbudget: 10m\ngpu_budget: 20m\n");
    assert_near(both.gpu_budget_seconds, 1200);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(a_budget_replaces_both_of_the_included_ones, make_root,
                                        remove_root),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
