/* What is planned for a decoder on simulated machines: its model, its roofs and its floor. */
#include "check.h"
#include "kernels/decoder.h"
#include "plan/plan.h"

static const char *const laptop = "pack:1 l3:1(size=8388608) l2:4(size=524288) core:1 pu:1";
static const char *const server = "pack:1 l3:12(size=100663296) l2:8(size=1048576) core:1 pu:1";

typedef struct {
    cpu_machine machine;
    plan cases;
    error problem;
    bool is_accepted;
} planning;

/* Frees `params`. */
static void plan_decoder(planning *self, const char *topology, double free_gib, properties params)
{
    setenv("HWLOC_SYNTHETIC", topology, 1);
    assert_true(cpu_machine_discover(&self->machine, &self->problem));
    if (!isnan(self->machine.quota_cores)) {
        cpu_machine_free(&self->machine);
        properties_free(&params);
        skip();
    }
    self->machine.memory.bytes = free_gib * 0x1p30;
    self->cases = plan_empty(&self->machine);
    self->is_accepted =
        plan_add_required(&self->cases, workload_named("decoder"), &params, &self->problem);
    for (size_t i = 0; i < self->cases.count; i++) {
        self->cases.cases[i].rules.usual_floor = true;
    }
    assert_true(!self->is_accepted || plan_add_ceilings(&self->cases, &self->problem));
    properties_free(&params);
}

static void end_planning(planning *self)
{
    plan_free(&self->cases);
    cpu_machine_free(&self->machine);
}

static properties decoding(const char *model, double batch)
{
    return PROPERTIES({"model", scalar_text(model)}, {"phase", scalar_text("decode")},
                      {"batch", scalar_count(batch)});
}

static void assert_advice(double free_gib, const char *model, double batch, const char *advice)
{
    planning self;
    plan_decoder(&self, laptop, free_gib, decoding(model, batch));
    assert_false(self.is_accepted);
    assert_int_equal(self.problem.kind, ERROR_INPUT);
    assert_string_equal(strrchr(self.problem.message, ';') + 2, advice);
    end_planning(&self);
}

TEST(a_case_that_does_not_fit_is_refused_with_the_nearest_that_does)
{
    assert_advice(100, "llama-3.1-70b", 1, "try dtype=int8");
    assert_advice(32, "llama-3.1-70b", 1, "try model=llama-3.1-8b");
    assert_advice(12, "llama-3.1-70b", 1, "try model=llama-3.1-8b dtype=int8");
    assert_advice(1, "llama-3.1-70b", 1, "try model=smollm2-135m");
    assert_advice(30, "llama-3.1-8b", 1024, "try batch=128");
    assert_advice(0.1, "smollm2-135m", 1, "free some memory, or use fewer threads");
}

TEST(a_larger_machine_gets_a_larger_model)
{
    const char *const topologies[] = {laptop, server};
    const char *const models[] = {"smollm2-135m", "llama-3.2-1b"};
    for (size_t i = 0; i < COUNT_OF(models); i++) {
        planning self;
        plan_decoder(&self, topologies[i], 64, (properties){0});
        assert_string_equal(property_text(&self.cases.cases[0].params, "model"), models[i]);
        end_planning(&self);
    }
}

/* The size of the read that bounds decoding, over the bytes that a step moves. */
static double relative_read(const char *topology, const char *model)
{
    planning self;
    plan_decoder(&self, topology, 64, decoding(model, 1));
    const planned_case *step = &self.cases.cases[0];
    const planned_case *read = &self.cases.cases[step->read_ceiling];
    const double ratio = property_number(&read->params, "size") / step->cost.moved_bytes;
    end_planning(&self);
    return ratio;
}

TEST(a_model_in_the_caches_is_set_against_a_read_of_its_own_size)
{
    const double cached = relative_read(server, "smollm2-135m");
    /* A larger read could be refused where the model just fits, and the whole plan with it. */
    assert_true(cached > 0.94 && cached <= 1);
    assert_true(relative_read(server, "llama-3.2-1b") <= 1);
    assert_true(relative_read(laptop, "smollm2-135m") > 1.5);
    assert_true(relative_read(laptop, "llama-3.1-8b") < 0.1);
}

static double floor_share(const char *topology, properties params)
{
    planning self;
    plan_decoder(&self, topology, 64, params);
    case_description described = plan_describe_case(&self.cases, 0);
    const double share = described.floor_share;
    assert_true(described.advisory);
    /* A share of a slow ceiling would prove nothing. */
    assert_true(self.cases.cases[described.ceiling].rules.usual_floor &&
                self.cases.cases[described.read_ceiling].rules.usual_floor);
    SCHEMA_FREE(case_description, &described);
    end_planning(&self);
    return share;
}

TEST(both_phases_have_floors_that_only_warn_and_fall_where_threads_have_little_to_do)
{
    if (best_decoder_kernel(DTYPE_BF16, ISA_UNCAPPED)->needs == ISA_C) {
        skip();
    }
    const double large = floor_share(laptop, decoding("llama-3.1-8b", 1));
    assert_true(large > 0.25 && large < 0.3);
    assert_true(floor_share(server, decoding("smollm2-135m", 1)) < large / 10);
    assert_true(floor_share(laptop, PROPERTIES({"phase", scalar_text("prefill")},
                                               {"dtype", scalar_text("fp32")})) > 0.1);
}

TEST(a_floor_that_the_user_sets_fails)
{
    planning self;
    plan_decoder(&self, laptop, 64, decoding("smollm2-135m", 1));
    self.cases.cases[0].rules.usual_floor = false;
    self.cases.cases[0].rules.floor_share = 0.5;
    case_description described = plan_describe_case(&self.cases, 0);
    assert_true(described.floor_share == 0.5 && !described.advisory);
    SCHEMA_FREE(case_description, &described);
    end_planning(&self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_case_that_does_not_fit_is_refused_with_the_nearest_that_does),
        cmocka_unit_test(a_larger_machine_gets_a_larger_model),
        cmocka_unit_test(a_model_in_the_caches_is_set_against_a_read_of_its_own_size),
        cmocka_unit_test(
            both_phases_have_floors_that_only_warn_and_fall_where_threads_have_little_to_do),
        cmocka_unit_test(a_floor_that_the_user_sets_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
