// The drawings on the profile's page.
#pragma once

#include "report/profile/report.h"

// lanes.c: one warp, lane by lane.
void draw_request(struct page *page, enum traffic traffic, const struct request_example *example);
void draw_branch(struct page *page, const struct branch_example *example);

// charts.c: each is a card of its own.
void draw_grid(struct page *page, struct arena *arena, const struct launch_profile *profile);
void draw_waves(struct page *page, struct arena *arena, const struct assessment *assessment);
void draw_occupancy(struct page *page, struct arena *arena, const struct assessment *assessment);
void draw_roofline(struct page *page, struct arena *arena, const struct reviewed_launch *launch);

// source_cards.c: the source shaded by cost, and beside it the chosen line's warps.
void draw_source(struct page *page, struct arena *arena, const struct reviewed_launch *launch);
