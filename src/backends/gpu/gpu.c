#include "backends/gpu/gpu.h"

#include "kernels/sha256.h"
#include "util/alloc.h"
#include "util/embedded.h"

#include <stdlib.h>
#include <string.h>

void gpu_fail(gpu_device *self, error_kind kind, const char *format, ...)
{
    if (self->failed) {
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    char *message = format_list(format, arguments);
    va_end(arguments);
    error_set(&self->failure, kind, "%s", message);
    self->failed = true;
    free(message);
}

void gpu_keep_error(gpu_device *self, const error *problem)
{
    gpu_fail(self, problem->kind, "%s", problem->message);
}

bool gpu_finish(gpu_device *self, error *problem)
{
    self->ops->wait(self);
    if (self->failed) {
        *problem = self->failure;
    }
    return !self->failed;
}

size_t gpu_full_threads(const gpu_device *self)
{
    return gpu_whole_blocks((size_t)self->info.resident_threads);
}

size_t gpu_whole_blocks(size_t threads)
{
    return (threads + GPU_BLOCK_THREADS - 1) / GPU_BLOCK_THREADS * GPU_BLOCK_THREADS;
}

static void *build(gpu_device *self, const char *file)
{
    text_stream text;
    FILE *out = text_stream_open(&text);
    fputs("#define SHA256_CONSTANTS ", out);
    for (size_t i = 0; i < COUNT_OF(sha256_constants); i++) {
        fprintf(out, "%uU,", sha256_constants[i]);
    }
    fprintf(out, "\n%s\n%s\n%s\n#line 1\n%s", embedded_file("dialect.cl"),
            embedded_file("numbers.cl"), embedded_file("tensors.cl"), embedded_file(file));
    char *source = text_stream_close(&text);
    void *program = self->ops->build(self, source);
    if (!program) {
        error_add_context(&self->failure, "%s", file);
    }
    free(source);
    return program;
}

void *gpu_prepare(gpu_device *self, const char *file, const char *name)
{
    if (self->failed) {
        return NULL;
    }
    void *program = NULL;
    for (const gpu_kernel *known = self->kernels; known < self->kernels + self->kernel_count;
         known++) {
        if (strcmp(known->name, name) == 0) {
            return known->kernel;
        }
        program = strcmp(known->file, file) == 0 ? known->program : program;
    }
    program = program ? program : build(self, file);
    void *kernel = program ? self->ops->find_kernel(self, program, name) : NULL;
    if (kernel && self->kernel_count < GPU_MOST_KERNELS) {
        self->kernels[self->kernel_count++] = (gpu_kernel){file, name, program, kernel};
    }
    return kernel;
}

void gpu_launch(gpu_device *self, const char *file, const char *name, size_t threads,
                const uint64_t *arguments, size_t count)
{
    void *kernel = gpu_prepare(self, file, name);
    if (kernel) {
        self->ops->launch(self, kernel, gpu_whole_blocks(threads), arguments, count);
    }
}

void gpu_release(gpu_device *self, gpu_buffer buffer)
{
    if (buffer) {
        self->ops->release(self, buffer);
    }
}

void *gpu_fetch(gpu_device *self, gpu_buffer from, size_t size_bytes)
{
    void *memory = allocate(size_bytes, 1);
    self->ops->download(self, memory, from, size_bytes);
    self->ops->wait(self);
    return memory;
}

void gpu_send(gpu_device *self, gpu_buffer to, const void *from, size_t size_bytes)
{
    self->ops->upload(self, to, from, size_bytes);
    self->ops->wait(self);
}
