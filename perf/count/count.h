/* hotshelf-bench count. Unlike times, its figures repeat on any machine, however busy. */
#pragma once

#define COUNT_RISEN 3 /* the exit status if an operation has become too costly */

int count_main(int argc, char **argv);
