/* Structs, lists and other properties as the value of a property. */
#include "util/schema_json.h"
#include "util/schema_members.h"

static void encode_nested(properties *list, const char *name, field as, const void *member)
{
    json_t *encoded = member_encode(&as, member);
    scalar value = scalar_decode(encoded);
    property_set(list, name, value);
    scalar_free(&value);
    json_decref(encoded);
}

/* `member` is unset. Returns whether the property has the JSON type that `as` reads. */
static bool decode_nested(const properties *list, const char *name, field as, void *member)
{
    json_t *encoded = scalar_encode(property_get(list, name));
    const bool fits = as.kind == FIELD_LIST && !(as.flags & FIELD_KEYED) ? json_is_array(encoded)
                                                                         : json_is_object(encoded);
    member_decode(&as, encoded, member);
    json_decref(encoded);
    return fits;
}

void property_encode(properties *list, const char *name, const schema *of, const void *item)
{
    encode_nested(list, name, (field){.kind = FIELD_STRUCT, .of = of}, item);
}

bool property_decode(const properties *list, const char *name, const schema *of, void *item)
{
    return decode_nested(list, name, (field){.kind = FIELD_STRUCT, .of = of},
                         schema_init(of, item));
}

void property_encode_list(properties *list, const char *name, const schema *of, unsigned flags,
                          const void *items)
{
    encode_nested(list, name, (field){.kind = FIELD_LIST, .flags = flags, .of = of}, items);
}

bool property_decode_list(const properties *list, const char *name, const schema *of,
                          unsigned flags, void *items)
{
    *(any_list *)items = (any_list){0};
    return decode_nested(list, name, (field){.kind = FIELD_LIST, .flags = flags, .of = of}, items);
}

void property_nest(properties *list, const char *name, const properties *inner)
{
    encode_nested(list, name, (field){.kind = FIELD_PROPERTIES}, inner);
}

properties property_nested(const properties *list, const char *name)
{
    properties inner = {0};
    decode_nested(list, name, (field){.kind = FIELD_PROPERTIES}, &inner);
    return inner;
}

char *scalar_write(scalar value)
{
    json_t *encoded = scalar_encode(value);
    char *text = json_dumps(encoded, JSON_ENCODE_ANY | JSON_COMPACT | JSON_REAL_PRECISION(15));
    json_decref(encoded);
    return require_memory(text);
}
