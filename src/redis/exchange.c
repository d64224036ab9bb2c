#include "redis/exchange.h"

#include "redis/cluster.h"

#include <stdlib.h>
#include <string.h>

struct exchange *exchange_new(enum purpose purpose, const struct command *command)
{
    int count = 0;
    while (command->words[count])
        count++;
    struct exchange *exchange = xcalloc(1, sizeof *exchange);
    *exchange = (struct exchange){.purpose = purpose,
                                  .words = xcalloc((size_t)count + 1, sizeof(char *)),
                                  .word_count = count,
                                  .script = command->script,
                                  .blocks_for = command->blocks_for,
                                  .refusal_is_reply = command->refusal_is_reply,
                                  .is_perishable = command->is_perishable,
                                  .assurance = command->assurance,
                                  .slot = command->assurance ? cluster_slot(command->key) : 0,
                                  .replica_timeout = millis_max(command->replica_timeout, 1),
                                  .response.tag = command->tag};
    format_into(exchange->response.command, sizeof exchange->response.command, "%s",
                command->words[0]);
    for (int i = 0; i < count; i++)
        exchange->words[i] = xstrdup(command->words[i]);
    return exchange;
}

void exchange_free(struct exchange *exchange)
{
    for (int i = 0; i < exchange->word_count; i++)
        free(exchange->words[i]);
    free(exchange->words);
    freeReplyObject(exchange->response.reply);
    free(exchange);
}

void exchange_fail(struct exchange *exchange, const struct fault *fault)
{
    freeReplyObject(exchange->response.reply);
    exchange->response.reply = NULL;
    exchange->response.fault = *fault;
    exchange->assurance = ASSURANCE_NONE;
}

void exchange_write(const struct exchange *exchange, struct connection *connection)
{
    const size_t size = (size_t)exchange->word_count * sizeof(char *);
    const char **words = memcpy(xcalloc(1, size), exchange->words, size);
    if (exchange->carries_script) {
        words[0] = strcmp(words[0], "EVALSHA_RO") == 0 ? "EVAL_RO" : "EVAL";
        words[1] = exchange->script;
    }
    char *bytes = NULL;
    const size_t length = (size_t)redisFormatCommandArgv(&bytes, exchange->word_count, words, NULL);
    connection_write(connection, allocated(bytes), length);
    free(bytes);
    free(words);
}

void exchanges_append(struct exchanges *exchanges, struct exchange *exchange)
{
    exchange->next = NULL;
    *(exchanges->first ? &exchanges->last->next : &exchanges->first) = exchange;
    exchanges->last = exchange;
}

void exchanges_insert(struct exchanges *exchanges, struct exchange *exchange)
{
    if (!exchanges->first || exchanges->last->serial < exchange->serial) {
        exchanges_append(exchanges, exchange);
        return;
    }
    struct exchange **place = &exchanges->first;
    while ((*place)->serial < exchange->serial)
        place = &(*place)->next;
    exchange->next = *place;
    *place = exchange;
}

struct exchange *exchanges_first_unassured(const struct exchanges *exchanges)
{
    struct exchange *exchange = exchanges->first;
    while (exchange && !exchange->assurance)
        exchange = exchange->next;
    return exchange;
}

struct exchange *exchanges_pop(struct exchanges *exchanges)
{
    struct exchange *first = exchanges->first;
    if (first)
        exchanges->first = first->next;
    return first;
}
