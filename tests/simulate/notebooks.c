#include "notebooks.h"

#include "arena.h"
#include "world.h"

#include <string.h>

struct page {
    enum note_kind kind;
    struct note note;
    struct page *next;
};

static struct book {
    struct notebook notebook;
    struct page *first;
} books[MOST_NODES];

void (*notebooks_watcher)(size_t node, enum note_kind kind, const struct note *note);

static bool is_current(const struct book *book, const struct page *page, enum note_kind kind)
{
    const struct node *node = &world.nodes[book - books];
    return page->kind == kind &&
           page->note.expires > clock_read(&node->clock) / MS + node->wall_offset;
}

static struct page *find(const struct book *book, enum note_kind kind, const char *key)
{
    struct page *page = book->first;
    while (page && (page->kind != kind || strcmp(page->note.key, key) != 0))
        page = page->next;
    return page;
}

static struct note copy_of(const struct note *note)
{
    return (struct note){xstrdup(note->key), xstrdup(note->text), note->rank, note->expires};
}

static struct note read_note(void *book, enum note_kind kind, const char *key)
{
    const struct page *page = find(book, kind, key);
    return page && is_current(book, page, kind) ? copy_of(&page->note) : (struct note){0};
}

static struct notes read_all(void *context, enum note_kind kind)
{
    const struct book *book = context;
    struct notes notes = {0};
    for (const struct page *page = book->first; page; page = page->next) {
        if (is_current(book, page, kind)) {
            notes.all = xgrow(notes.all, notes.count, sizeof *notes.all);
            notes.all[notes.count++] = copy_of(&page->note);
        }
    }
    return notes;
}

static void write_note(void *context, enum note_kind kind, const struct note *note)
{
    struct book *book = context;
    struct page *page = find(book, kind, note->key);
    if (notebooks_watcher)
        notebooks_watcher((size_t)(book - books), kind, note);
    if (!page) {
        page = arena_new(sizeof *page);
        *page = (struct page){.kind = kind, .next = book->first};
        book->first = page;
    } else if (is_current(book, page, kind) && page->note.rank > note->rank) {
        return;
    }
    page->note = *note;
    page->note.key = arena_copy(note->key, strlen(note->key));
    page->note.text = arena_copy(note->text, strlen(note->text));
}

void notebooks_begin(void)
{
    for (struct book *book = books; book < books + MOST_NODES; book++)
        *book = (struct book){{book, "the notebook", read_note, read_all, write_note}, NULL};
}

const struct notebook *notebook_of(size_t node)
{
    return world.nodes[node].has_memory ? &books[node].notebook : NULL;
}

bool notebooks_all_know_a_server(void)
{
    for (const struct book *book = books; book < books + NODES; book++) {
        const struct page *page = book->first;
        while (page && page->kind != NOTE_SERVER)
            page = page->next;
        if (!page)
            return false;
    }
    return true;
}
