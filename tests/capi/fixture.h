/* What the C tests share: checks that survive NDEBUG, and a small cluster with a gang for it. */
#ifndef TESTS_CAPI_FIXTURE_H_
#define TESTS_CAPI_FIXTURE_H_

#include <stdbool.h>

#include "gangfit.h"

#define CHECK(condition) check_true((condition), #condition, __LINE__)
#define CHECK_OK(call) check_error((call), 0, "", __LINE__)
#define CHECK_FAILS(call, code, words) check_error((call), (code), (words), __LINE__)
#define CHECK_REFUSED(call, words) CHECK_FAILS(call, GANGFIT_INVALID_ARGUMENT, words)

/* Both exit on failure. The second frees the error, and takes code 0 for none. */
void check_true(bool holds, const char* condition, int line);
void check_error(const gangfit_error* error, uint32_t code, const char* words, int line);

/* Appends to the one string table, whose whole capacity is `strings`. */
gangfit_string add(const char* text);
extern const gangfit_text strings;

/* Whether a string of the table, or of the plan, is or has in it this text. */
bool table_equals(gangfit_text source, gangfit_string string, const char* text);
bool table_contains(gangfit_text source, gangfit_string string, const char* text);
bool plan_equals(const gangfit_plan* plan, gangfit_string string, const char* text);
bool plan_contains(const gangfit_plan* plan, gangfit_string string, const char* text);

/* Rack r0 has the nodes n0 and n1, and r1 has n2, n3 and n4; each has 8 "gpu". The gang "train" is
 * two pods of 8 in one rack. `changes` is what the cluster was loaded with, and `options` has the
 * defaults. Tests edit the records in place; spare ones are zero. */
typedef struct fixture {
  gangfit_label labels[2];
  gangfit_amount gpus;
  gangfit_node nodes[5];
  gangfit_changes changes;
  gangfit_group groups[32];
  gangfit_gang gang;
  gangfit_place_options options;
  gangfit_cluster* cluster;
  gangfit_session* session;
} fixture;

/* Runs `test` on a fresh fixture. */
void run(void (*test)(fixture*));

/* Places the fixture's gang with its options, and gives only the error. */
const gangfit_error* try_place(fixture* f);

/* Whether the first pod of the fixture's gang would go to this node; "" stands for none. */
bool first_pod_goes_to(fixture* f, const char* node);

/* Whether the cluster's counters have this text in them. */
bool stats_contain(const fixture* f, const char* text);

#endif /* TESTS_CAPI_FIXTURE_H_ */
