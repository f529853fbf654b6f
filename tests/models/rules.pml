/* Each rule is a variable, so that a failed assertion names it. -DONLY=rule asserts just that one. */
#ifdef ONLY
#define check(rule, holds) rule = (holds); assert(ONLY)
#else
#define check(rule, holds) rule = (holds); assert(rule)
#endif

#define min(a, b) ((a) < (b) -> (a) : (b))
#define max(a, b) ((a) > (b) -> (a) : (b))
#define each(i, count) for (i : 0 .. (count) - 1)
