/* Continues a prompt greedily on the CPU in fp32, one token at a time through the cache, and prints
 * the new tokens. Usage: generate_tokens FOLDER COUNT TOKEN... */
#include "backends/cpu/cpu.h"
#include "backends/cpu/machine.h"
#include "backends/decoder_engine.h"
#include "nets/decoder_shapes.h"

#include <stdlib.h>

static uint32_t likeliest(const float *logits, size_t count)
{
    size_t best = 0;
    for (size_t i = 1; i < count; i++) {
        best = logits[i] > logits[best] ? i : best;
    }
    return (uint32_t)best;
}

static bool generate(decoder_engine *engine, uint32_t *tokens, size_t prompt, error *problem)
{
    const size_t vocabulary = engine->request.model->shape.vocabulary;
    float *logits = allocate(vocabulary, sizeof *logits);
    decoder_step step = {0, 1, 0, prompt, .gives_logits = true};
    bool ok = true;
    for (size_t next = prompt; ok && next < engine->request.positions; next++) {
        ok = engine->ops->write_tokens(engine, tokens, problem);
        engine->ops->run(engine, &step);
        ok = ok && engine->ops->read(engine, SLOT_LOGITS, 0, 1, logits, problem);
        tokens[next] = likeliest(logits, vocabulary);
        printf("%u\n", tokens[next]);
        step = (decoder_step){0, 1, next, 1, .gives_logits = true};
    }
    free(logits);
    return ok;
}

static bool continue_prompt(device *cpu, const char *folder, uint32_t *tokens, size_t prompt,
                            size_t count, error *problem)
{
    decoder_shape shape;
    if (!decoder_shape_for(NULL, folder, &shape, problem)) {
        return false;
    }
    decoder model = decoder_of(&shape);
    decoder_weights weights;
    decoder_engine *engine = NULL;
    const decoder_request request = {cpu,    &model,      &weights, 1, prompt + count,
                                     prompt, ISA_UNCAPPED};
    const bool ok = decoder_weights_open(&model, folder, DTYPE_FP32, 0, &weights, problem) &&
                    cpu_decoder_ops.open(&request, &engine, problem) &&
                    generate(engine, tokens, prompt, problem);
    if (engine) {
        engine->ops->close(engine);
    }
    decoder_weights_close(&weights);
    decoder_free(&model);
    return ok;
}

int main(int argument_count, char **arguments)
{
    cpu_machine machine;
    error problem = {.message = "usage: generate_tokens FOLDER COUNT TOKEN..."};
    if (argument_count < 4 || !cpu_machine_discover(&machine, &problem)) {
        fprintf(stderr, "%s\n", problem.message);
        return 2;
    }
    const size_t count = strtoul(arguments[2], NULL, 10);
    const size_t prompt = (size_t)argument_count - 3;
    uint32_t *tokens = allocate(prompt + count, sizeof *tokens);
    for (size_t i = 0; i < prompt; i++) {
        tokens[i] = (uint32_t)strtoul(arguments[3 + i], NULL, 10);
    }
    cpu_placement placement = cpu_place_threads(&machine, machine.slots, 1);
    device *cpu = NULL;
    const bool ok = cpu_open(&placement, &cpu, &problem) &&
                    continue_prompt(cpu, arguments[1], tokens, prompt, count, &problem);
    if (cpu) {
        cpu->ops->close(cpu);
    }
    if (!ok) {
        fprintf(stderr, "%s\n", problem.message);
    }
    SCHEMA_FREE(cpu_placement, &placement);
    cpu_machine_free(&machine);
    free(tokens);
    return !ok;
}
