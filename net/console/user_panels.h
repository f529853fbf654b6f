/* The panels of coupons, of kinds of todo, and of what one user has of each. */
#pragma once

#include "net/console/panel_parts.h"

panel_reader panel_coupons, panel_kinds, panel_user;
