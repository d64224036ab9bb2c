#include "store.h"

#include "arena.h"
#include "base/memory.h"
#include "heap.h"

#include <err.h>
#include <lua5.1/lauxlib.h>
#include <lua5.1/lualib.h>
#include <openssl/sha.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sysexits.h>

/* The function that store.lua returns stays at the bottom of its stack. */
static lua_State *lua;

enum {
    MOST_INSTRUCTIONS = 20000000,
};

static int sha1hex(lua_State *state)
{
    static const char digits[] = "0123456789abcdef";
    size_t length = 0;
    const char *text = luaL_checklstring(state, 1, &length);
    unsigned char digest[SHA_DIGEST_LENGTH];
    char hex[2 * SHA_DIGEST_LENGTH];
    SHA1((const unsigned char *)text, length, digest);
    for (size_t i = 0; i < sizeof digest; i++) {
        hex[2 * i] = digits[digest[i] >> 4];
        hex[2 * i + 1] = digits[digest[i] & 15];
    }
    lua_pushlstring(state, hex, sizeof hex);
    return 1;
}

static void stop_endless_script(lua_State *state, lua_Debug *where)
{
    (void)where;
    luaL_error(state, "the script does not end");
}

static void require_success(int status)
{
    if (status)
        errx(EX_SOFTWARE, "%s", lua_tostring(lua, -1));
}

void store_open(void)
{
    lua = allocated(lua_newstate(heap_reallocate, NULL));
    luaL_openlibs(lua);
    require_success(luaL_loadfile(lua, "tests/simulate/store.lua"));
    lua_pushcfunction(lua, sha1hex);
    require_success(lua_pcall(lua, 1, 1, 0));
}

static void set_text(redisReply *reply, int type)
{
    size_t length = 0;
    const char *text = lua_tolstring(lua, -1, &length);
    *reply = (redisReply){.type = type, .str = arena_copy(text, length), .len = length};
}

static bool set_from_field(redisReply *reply, const char *field, int type)
{
    lua_getfield(lua, -1, field);
    const bool is_there = lua_isstring(lua, -1);
    if (is_there)
        set_text(reply, type);
    lua_pop(lua, 1);
    return is_there;
}

/* Converts the top of the stack by Redis's rules. */
static redisReply *pop_reply(void) /* NOLINT(misc-no-recursion): replies nest. */
{
    redisReply *reply = arena_new(sizeof *reply);
    const int type = lua_type(lua, -1);
    if (type == LUA_TSTRING) {
        set_text(reply, REDIS_REPLY_STRING);
    } else if (type == LUA_TNUMBER) {
        reply->type = REDIS_REPLY_INTEGER;
        reply->integer = (long long)lua_tonumber(lua, -1);
    } else if (type != LUA_TTABLE) {
        reply->integer = lua_toboolean(lua, -1);
        reply->type = reply->integer ? REDIS_REPLY_INTEGER : REDIS_REPLY_NIL;
    } else if (!set_from_field(reply, "err", REDIS_REPLY_ERROR) &&
               !set_from_field(reply, "ok", REDIS_REPLY_STATUS)) {
        const size_t most = lua_objlen(lua, -1);
        reply->type = REDIS_REPLY_ARRAY;
        reply->element = arena_new(most * sizeof(redisReply *));
        while (lua_rawgeti(lua, -1, (int)reply->elements + 1), !lua_isnil(lua, -1))
            reply->element[reply->elements++] = pop_reply();
        lua_pop(lua, 1);
    }
    lua_pop(lua, 1);
    return reply;
}

redisReply *store_call(struct store store, const char *action, const char *const *words)
{
    lua_sethook(lua, stop_endless_script, LUA_MASKCOUNT, MOST_INSTRUCTIONS);
    lua_pushvalue(lua, 1);
    lua_pushstring(lua, action);
    lua_pushnumber(lua, (lua_Number)store.server);
    lua_pushnumber(lua, (lua_Number)store.clock);
    for (; words && *words; words++)
        lua_pushstring(lua, *words);
    require_success(lua_pcall(lua, lua_gettop(lua) - 2, 1, 0));
    return pop_reply();
}

void store_load(const char *digest, const char *script)
{
    /* The texts are constants, so their addresses tell them apart. */
    static const char *loaded[64];
    size_t i = 0;
    while (loaded[i] && loaded[i] != script)
        if (++i == COUNT(loaded))
            errx(EX_SOFTWARE, "there are too many scripts");
    if (!loaded[i])
        store_call((struct store){0}, "load", (const char *[]){digest, script, NULL});
    loaded[i] = script;
}
