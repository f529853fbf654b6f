/* What a host does for quick restarts: it has images made, and pauses the engine. */
#pragma once

struct world;

/* In each turn, right after a commit. */
void restarts_step(struct world *world);
