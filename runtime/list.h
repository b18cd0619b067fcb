/* An intrusive doubly linked list. All-zero memory is an empty list. */
#pragma once

#include "runtime/base.h"

struct link {
    struct link *next, *previous;
};

struct list {
    struct link *first, *last;
};

/* The body may remove `item`. */
#define list_for_each(item, list)                                                                            \
    for (struct link *item = (list)->first, *following; item && (following = item->next, true);              \
         item = following)

static inline bool list_is_empty(const struct list *list)
{
    return !load_relaxed(&list->first);
}

static inline void list_append(struct list *list, struct link *item)
{
    item->next = NULL;
    item->previous = list->last;
    store_relaxed(list->last ? &list->last->next : &list->first, item);
    list->last = item;
}

static inline void list_remove(struct list *list, struct link *item)
{
    store_relaxed(item->previous ? &item->previous->next : &list->first, item->next);
    *(item->next ? &item->next->previous : &list->last) = item->previous;
}
