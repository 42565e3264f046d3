#include "nets/decoder_folder.h"

#include "nets/weight_file.h"
#include "util/file.h"
#include "util/json.h"
#include "util/text.h"
#include "util/units.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#define CONFIG_NAME "config.json"
#define INDEX_NAME WEIGHTS_IN_FOLDER ".index.json"

enum {
    LARGEST_CONFIG_BYTES = 1 << 20,
    LARGEST_INDEX_BYTES = 8 << 20,
    MOST_SHARDS = 512,
    MOST_BLOCKS = 1024,
    MOST_HEADS = 1024,
    WIDEST_LAYER = 1 << 18,
    LARGEST_VOCABULARY = 1 << 22,
    LONGEST_CONTEXT = 1 << 30,
};

static bool check_file(const char *path, const char *name, size_t largest_bytes, error *problem)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        return FAIL(problem, ERROR_INPUT, "cannot read %s: %s", name, strerror(errno));
    }
    if (!S_ISREG(status.st_mode) || status.st_size == 0) {
        return FAIL(problem, ERROR_INPUT, "%s is %s", name,
                    S_ISREG(status.st_mode) ? "empty" : "not a plain file");
    }
    return (size_t)status.st_size <= largest_bytes ||
           FAIL(problem, ERROR_INPUT, "%s has %s, and the limit is %s", name,
                bytes_label((double)status.st_size).text, bytes_label((double)largest_bytes).text);
}

/* The caller releases `*object`, even if this fails. */
static bool read_object(const char *folder, const char *name, size_t largest_bytes, json_t **object,
                        error *problem)
{
    char *path = format_string("%s/%s", folder, name);
    char *text = NULL;
    const bool ok =
        check_file(path, name, largest_bytes, problem) && file_read_text(path, &text, problem) &&
        (json_parse(text, strlen(text), object, problem) || FAIL_WITHIN(problem, "%s", name)) &&
        (json_is_object(*object) || FAIL(problem, ERROR_INPUT, "%s is not a JSON object", name));
    free(text);
    free(path);
    return ok;
}

/* NULL where the key is absent or null. */
static const json_t *setting(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

static bool refuse(const char *key, const json_t *value, const char *reason, error *problem)
{
    char *text =
        value ? json_dumps(value, JSON_ENCODE_ANY | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15))
              : NULL;
    error_set(problem, ERROR_INPUT, "%s is %.120s%s, and %s", key, text ? text : "missing",
              text && strlen(text) > 120 ? "..." : "", reason);
    free(text);
    return false;
}

/* A setting that may be absent, or have one value. */
typedef struct {
    const char *key;
    const char *allowed; /* as JSON */
    const char *reason;
} fixed_setting;

static bool check_fixed(const json_t *object, const fixed_setting *fixed, error *problem)
{
    const json_t *value = setting(object, fixed->key);
    json_t *allowed = json_loads(fixed->allowed, JSON_DECODE_ANY, NULL);
    const bool ok = !value || json_equal(value, allowed) ||
                    (json_is_number(value) && json_is_number(allowed) &&
                     json_number_value(value) == json_number_value(allowed));
    json_decref(allowed);
    return ok || refuse(fixed->key, value, fixed->reason, problem);
}

static const fixed_setting whole_rotation = {"partial_rotary_factor", "1",
                                             "only rotations of whole heads are supported"};

static bool check_architecture(const json_t *config, error *problem)
{
    static const fixed_setting fixed[] = {
        {"architectures", "[\"LlamaForCausalLM\"]", "only LlamaForCausalLM is supported"},
        {"quantization_config", "null",
         "quantised files are not supported; give the original weights, with dtype=int8"},
        {"quantization", "null",
         "quantised files are not supported; give the original weights, with dtype=int8"},
        {"hidden_act", "\"silu\"", "only \"silu\" is supported"},
        {"attention_bias", "false", "biases are not supported"},
        {"mlp_bias", "false", "biases are not supported"},
        {"sliding_window", "null", "a sliding window is not supported"},
        {"attention_chunk_size", "null", "chunked attention is not supported"},
        {"is_causal", "true", "only causal attention is supported"},
        {"rope_interleaved", "false", "interleaved rotations are not supported"},
    };
    const json_t *own_code = setting(setting(config, "auto_map"), "AutoModelForCausalLM");
    bool ok =
        member_is(config, "model_type", "llama") ||
        refuse("model_type", setting(config, "model_type"), "only \"llama\" is supported", problem);
    for (size_t i = 0; ok && i < COUNT_OF(fixed); i++) {
        ok = check_fixed(config, &fixed[i], problem);
    }
    const json_t *layer_types = setting(config, "layer_types");
    for (size_t i = 0; ok && i < json_array_size(layer_types); i++) {
        const json_t *each = json_array_get(layer_types, i);
        ok = text_is(json_string_value(each), "full_attention") ||
             refuse("one of layer_types", each, "only \"full_attention\" is supported", problem);
    }
    return ok && check_fixed(config, &whole_rotation, problem) &&
           (!own_code || refuse("auto_map's AutoModelForCausalLM", own_code,
                                "a model's own code is not supported", problem));
}

/* `*size` is the default, or 0 where the key is required. */
static bool read_size(const json_t *config, const char *key, size_t unit, size_t most, size_t *size,
                      error *problem)
{
    const json_t *value = setting(config, key);
    const double number = value ? member_figure(config, key) : (double)*size;
    if (number >= 1 && number <= (double)most && fmod(number, (double)unit) == 0) {
        *size = (size_t)number;
        return true;
    }
    char *reason = unit > 1 ? format_string("must be a multiple of %zu, up to %zu", unit, most)
                            : format_string("must be a whole number from 1 to %zu", most);
    json_t *implied = *size ? json_integer((json_int_t)*size) : NULL;
    refuse(key, value ? value : implied, reason, problem);
    json_decref(implied);
    free(reason);
    return false;
}

/* `*number` is the default, or 0 where the key is required. */
static bool read_number(const json_t *object, const char *key, double least, double most,
                        double *number, error *problem)
{
    const json_t *value = json_object_get(object, key);
    *number = value ? member_figure(object, key) : *number;
    char *reason = format_string("must be a number from %g to %g", least, most);
    const bool ok = (*number >= least && *number <= most) || refuse(key, value, reason, problem);
    free(reason);
    return ok;
}

static bool read_sizes(const json_t *config, decoder_shape *shape, error *problem)
{
    if (!read_size(config, "num_hidden_layers", 1, MOST_BLOCKS, &shape->blocks, problem) ||
        !read_size(config, "hidden_size", SCALE_GROUP, WIDEST_LAYER, &shape->hidden, problem) ||
        !read_size(config, "intermediate_size", SCALE_GROUP, WIDEST_LAYER, &shape->intermediate,
                   problem) ||
        !read_size(config, "num_attention_heads", 1, MOST_HEADS, &shape->heads, problem) ||
        !read_size(config, "vocab_size", 1, LARGEST_VOCABULARY, &shape->vocabulary, problem) ||
        !read_size(config, "max_position_embeddings", 1, LONGEST_CONTEXT, &shape->most_positions,
                   problem)) {
        return false;
    }
    shape->kv_heads = shape->heads;
    shape->head_size = shape->hidden / shape->heads;
    return read_size(config, "num_key_value_heads", 1, MOST_HEADS, &shape->kv_heads, problem) &&
           read_size(config, "head_dim", HEAD_SIZE_UNIT, LARGEST_HEAD_SIZE, &shape->head_size,
                     problem) &&
           (shape->heads % shape->kv_heads == 0 ||
            FAIL(problem, ERROR_INPUT,
                 "num_key_value_heads is %zu, and must divide num_attention_heads, which is %zu",
                 shape->kv_heads, shape->heads)) &&
           (shape->heads * shape->head_size % SCALE_GROUP == 0 ||
            FAIL(problem, ERROR_INPUT,
                 "num_attention_heads times head_dim is %zu, and must be a multiple of %d",
                 shape->heads * shape->head_size, SCALE_GROUP));
}

static bool read_scaling(const json_t *rope, rope_scaling *scaling, error *problem)
{
    const char *key = setting(rope, "rope_type") || !setting(rope, "type") ? "rope_type" : "type";
    if (member_is(rope, key, "default") ||
        (!setting(rope, key) && !setting(rope, "factor") && !setting(rope, "full_attention"))) {
        return true;
    }
    return (member_is(rope, key, "llama3") ||
            refuse(key, setting(rope, key), "only \"default\" and \"llama3\" are supported",
                   problem)) &&
           read_number(rope, "factor", 1, 1e6, &scaling->factor, problem) &&
           read_number(rope, "low_freq_factor", 1e-6, 1e6, &scaling->low_frequency_factor,
                       problem) &&
           read_number(rope, "high_freq_factor", 1e-6, 1e6, &scaling->high_frequency_factor,
                       problem) &&
           read_number(rope, "original_max_position_embeddings", 1, LONGEST_CONTEXT,
                       &scaling->original_positions, problem) &&
           (scaling->high_frequency_factor > scaling->low_frequency_factor ||
            FAIL(problem, ERROR_INPUT, "high_freq_factor must be over low_freq_factor"));
}

/* transformers 4 writes rope_theta and rope_scaling. Version 5 writes both into rope_parameters,
 * and prefers rope_scaling where a file has that too. */
static bool read_rope(const json_t *config, decoder_shape *shape, error *problem)
{
    const char *key = setting(config, "rope_scaling") ? "rope_scaling" : "rope_parameters";
    const json_t *rope = setting(config, key);
    return read_number(config, "rope_theta", 1, 1e15, &shape->rope_theta, problem) &&
           (!rope || json_is_object(rope) || refuse(key, rope, "must be an object", problem)) &&
           ((read_number(rope, "rope_theta", 1, 1e15, &shape->rope_theta, problem) &&
             check_fixed(rope, &whole_rotation, problem) &&
             read_scaling(rope, &shape->scaling, problem)) ||
            FAIL_WITHIN(problem, "%s", key));
}

static bool read_shape(const json_t *config, decoder_shape *shape, error *problem)
{
    const json_t *tied = setting(config, "tie_word_embeddings");
    /* The defaults are those of LlamaConfig. */
    *shape = (decoder_shape){.most_positions = 2048,
                             .norm_epsilon = 1e-6,
                             .rope_theta = 10000,
                             .tied = json_is_true(tied)};
    return check_architecture(config, problem) && read_sizes(config, shape, problem) &&
           read_number(config, "rms_norm_eps", 1e-30, 1, &shape->norm_epsilon, problem) &&
           read_rope(config, shape, problem) &&
           (!tied || json_is_boolean(tied) ||
            refuse("tie_word_embeddings", tied, "must be true or false", problem));
}

static bool check_folder(const char *folder, error *problem)
{
    struct stat status;
    if (stat(folder, &status) != 0) {
        return FAIL(problem, ERROR_INPUT, "cannot open the folder: %s%s", strerror(errno),
                    errno == ENOENT ? "; truepeak downloads nothing" : "");
    }
    if (!S_ISDIR(status.st_mode)) {
        return FAIL(problem, ERROR_INPUT,
                    "it is a file; give the folder that has " CONFIG_NAME " and the safetensors");
    }
    return exists_in(folder, CONFIG_NAME) || !exists_in(folder, "snapshots") ||
           FAIL(problem, ERROR_INPUT, "it has no " CONFIG_NAME "; give a folder in its snapshots/");
}

bool read_decoder_config(const char *folder, decoder_shape *shape, error *problem)
{
    json_t *config = NULL;
    const bool ok = check_folder(folder, problem) &&
                    read_object(folder, CONFIG_NAME, LARGEST_CONFIG_BYTES, &config, problem) &&
                    (read_shape(config, shape, problem) || FAIL_WITHIN(problem, CONFIG_NAME));
    json_decref(config);
    return ok;
}

static bool read_weight_map(const json_t *index, string_list *names, error *problem)
{
    json_t *map = json_object_get(index, "weight_map");
    const char *tensor = NULL;
    json_t *shard = NULL;
    json_object_foreach (map, tensor, shard) {
        const char *name = json_string_value(shard);
        if (!name || !*name || strchr(name, '/')) {
            return refuse("a shard", shard, "must be the name of a file in the folder", problem);
        }
        string_list_add_once(names, name);
        if (names->count > MOST_SHARDS) {
            return FAIL(problem, ERROR_INPUT, "it names over %d shards", MOST_SHARDS);
        }
    }
    return names->count > 0 || FAIL(problem, ERROR_INPUT, "it has no weight_map");
}

bool list_shards(const char *folder, string_list *names, error *problem)
{
    if (exists_in(folder, WEIGHTS_IN_FOLDER)) {
        string_list_add(names, WEIGHTS_IN_FOLDER);
        return true;
    }
    if (!exists_in(folder, INDEX_NAME)) {
        const bool is_pickled = exists_in(folder, "pytorch_model.bin") ||
                                exists_in(folder, "pytorch_model.bin.index.json");
        return FAIL(
            problem, ERROR_INPUT, "it has neither " WEIGHTS_IN_FOLDER " nor " INDEX_NAME "%s",
            is_pickled ? "; pytorch_model.bin is not read, so save it with safetensors" : "");
    }
    json_t *index = NULL;
    const bool ok = read_object(folder, INDEX_NAME, LARGEST_INDEX_BYTES, &index, problem) &&
                    (read_weight_map(index, names, problem) || FAIL_WITHIN(problem, INDEX_NAME));
    json_decref(index);
    return ok;
}
