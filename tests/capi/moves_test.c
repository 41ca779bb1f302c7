/* Move plans through the C ABI. The Go tests follow each field across it. */
#include <string.h>

#include "fixture.h"

/* "large" takes all of n0, and "small" half of n1; both may move. Lone pods take half of n2, and
 * all of n3 and n4. The goal is to empty n0, and the last request is the fixture's gang. */
typedef struct crowd {
  gangfit_amount amounts[2];
  gangfit_group roots[2];
  gangfit_gang gangs[2];
  gangfit_gang_request records[3];
  gangfit_array requests;
  gangfit_string node;
  gangfit_move_goal goal;
} crowd;

static void fill(fixture* f, crowd* c) {
  *c = (crowd){.amounts = {{add("gpu"), 8}, {add("gpu"), 4}},
               .records = {{&c->gangs[0], NULL}, {&c->gangs[1], NULL}, {&f->gang, NULL}},
               .requests = GANGFIT_ARRAY(c->records, 3),
               .node = add("n0"),
               .goal = {.size = sizeof c->goal, .strings = strings}};
  c->goal.empty = (gangfit_array)GANGFIT_ARRAY(&c->node, 1);
  for (uint32_t i = 0; i < 2; ++i) {
    c->roots[i] = (gangfit_group){.name = add(i == 0 ? "large" : "small"),
                                  .pods = 1,
                                  .requests = {i, 1},
                                  .moves = i == 0 ? GANGFIT_MOVES_WHOLE : GANGFIT_MOVES_SINGLY};
    c->gangs[i] = (gangfit_gang){.size = sizeof(gangfit_gang),
                                 .strings = strings,
                                 .groups = GANGFIT_ARRAY(&c->roots[i], 1),
                                 .amounts = GANGFIT_ARRAY(c->amounts, 2)};
  }
  const gangfit_pod pods[] = {
      {.name = add("large-0"), .node = add("n0"), .requests = {0, 1}, .gang = add("large")},
      {.name = add("small-0"), .node = add("n1"), .requests = {1, 1}, .gang = add("small")},
      {.name = add("lone-2"), .node = add("n2"), .requests = {1, 1}},
      {.name = add("lone-3"), .node = add("n3"), .requests = {0, 1}},
      {.name = add("lone-4"), .node = add("n4"), .requests = {0, 1}}};
  const gangfit_changes changes = {.size = sizeof changes,
                                   .strings = strings,
                                   .pods = GANGFIT_ARRAY(pods, 5),
                                   .amounts = GANGFIT_ARRAY(c->amounts, 2)};
  CHECK_OK(gangfit_session_update(f->session, &changes));
  f->groups[0].pods = 1;
}

static const gangfit_move_plan* plan_moves(const fixture* f, const crowd* c,
                                           const gangfit_move_options* options) {
  const gangfit_move_plan* plan = NULL;
  CHECK_OK(gangfit_session_plan_moves(f->session, &c->goal, c->requests, options, &plan));
  return plan;
}

/* Plans, and gives only the error. */
static const gangfit_error* try_moves(const fixture* f, const crowd* c) {
  const gangfit_move_plan stale = {0};
  const gangfit_move_plan* plan = &stale;
  const gangfit_error* error =
      gangfit_session_plan_moves(f->session, &c->goal, c->requests, NULL, &plan);
  CHECK(plan != &stale && (plan == NULL) == (error != NULL));
  gangfit_move_plan_free(plan);
  return error;
}

static void expect_step(const gangfit_move_plan* plan, size_t index, const char* gang,
                        const char* from, const char* to) {
  const gangfit_move_step* step = gangfit_at(plan->steps, index);
  CHECK(table_equals(plan->strings, step->gang, gang) && step->pods.count == 1);
  const gangfit_moved_pod* pod = gangfit_at(plan->pods, step->pods.first);
  CHECK(table_contains(plan->strings, pod->pod, gang));
  CHECK(table_equals(plan->strings, pod->from, from) && table_equals(plan->strings, pod->to, to));
}

static void expect_no_plan(const gangfit_move_plan* plan, uint32_t verdict, const char* reason) {
  CHECK(plan->verdict == verdict && plan->steps.count == 0 && plan->fitted == NULL);
  CHECK(table_equals(plan->strings, plan->reason, reason) && plan->message.size > 0);
  gangfit_move_plan_free(plan);
}

static void a_chain_empties_a_node(fixture* f) {
  crowd c;
  fill(f, &c);
  const gangfit_move_plan* plan = plan_moves(f, &c, NULL);
  CHECK_OK(gangfit_session_check_moves(f->session, &c.goal, c.requests, plan));
  gangfit_session_free(f->session);
  f->session = NULL;

  CHECK(plan->size == sizeof *plan && plan->verdict == GANGFIT_MOVE_PLANNED);
  CHECK(plan->cost == 2 && plan->flags == GANGFIT_PLAN_OPTIMAL && plan->work > 0);
  CHECK(plan->steps.count == 2 && plan->fitted == NULL && plan->reason.size == 0);
  expect_step(plan, 0, "small", "n1", "n2");
  expect_step(plan, 1, "large", "n0", "n1");
  gangfit_move_plan_free(plan);
}

static void a_gang_fits_after_a_move(fixture* f) {
  crowd c;
  fill(f, &c);
  c.goal.empty.count = 0;
  c.goal.fit = add("train");
  const gangfit_move_plan* plan = plan_moves(f, &c, NULL);
  CHECK(plan->steps.count == 1 && plan->fitted != NULL && plan->fitted->pods.count == 1);
  expect_step(plan, 0, "small", "n1", "n2");
  const gangfit_placed_pod* pod = gangfit_at(plan->fitted->pods, 0);
  CHECK(plan_equals(plan->fitted, pod->node, "n1"));
  CHECK_OK(gangfit_session_check_moves(f->session, &c.goal, c.requests, plan));
  gangfit_move_plan_free(plan);
}

static void a_goal_out_of_reach_is_a_verdict(fixture* f) {
  crowd c;
  fill(f, &c);
  c.goal.flags = GANGFIT_GOAL_HAS_MAX_COST;
  expect_no_plan(plan_moves(f, &c, NULL), GANGFIT_MOVE_INFEASIBLE, "MaxCost");
  c.goal.flags = 0;
  c.roots[0].moves = GANGFIT_MOVES_NEVER;
  expect_no_plan(plan_moves(f, &c, NULL), GANGFIT_MOVE_INFEASIBLE, "Unmovable");
}

static void a_timeout_or_a_cancel_flag_ends_the_search(fixture* f) {
  crowd c;
  fill(f, &c);
  gangfit_move_options options = {.size = sizeof options, .timeout_ns = -1};
  expect_no_plan(plan_moves(f, &c, &options), GANGFIT_MOVE_UNDECIDED, "PlanningBudgetExceeded");
  gangfit_cancel* cancel = NULL;
  CHECK_OK(gangfit_cancel_new(&cancel));
  gangfit_cancel_set(cancel);
  options = (gangfit_move_options){.size = sizeof options, .cancel = cancel};
  expect_no_plan(plan_moves(f, &c, &options), GANGFIT_MOVE_UNDECIDED, "PlanningBudgetExceeded");
  gangfit_cancel_free(cancel);
}

static void a_malformed_gang_stays_unless_it_is_the_goal(fixture* f) {
  crowd c;
  fill(f, &c);
  c.roots[0].moves = 3;
  expect_no_plan(plan_moves(f, &c, NULL), GANGFIT_MOVE_INFEASIBLE, "Unmovable");
  c.goal.empty.count = 0;
  c.goal.fit = add("large");
  CHECK_REFUSED(try_moves(f, &c), "requests[0]: gang: groups[0]: unknown moves 3");
}

static void a_malformed_goal_is_refused(fixture* f) {
  crowd c;
  fill(f, &c);
  const gangfit_move_goal sound = c.goal;
  c.goal.max_cost = 5;
  CHECK_REFUSED(try_moves(f, &c), "goal: max_cost is 5 without its flag");
  c.goal.flags = 2;
  CHECK_REFUSED(try_moves(f, &c), "goal: unknown flags 0x2");
  c.goal = sound;
  c.goal.free_count = 2; /* a second goal, which must not be dropped */
  CHECK_REFUSED(try_moves(f, &c), "goal");
  c.goal = sound;
  c.node = add("nowhere");
  CHECK_REFUSED(try_moves(f, &c), "nowhere");
  c.node.offset = 1 << 20;
  CHECK_REFUSED(try_moves(f, &c), "goal: empty[0]: string");
  CHECK_REFUSED(gangfit_session_check_moves(f->session, NULL, c.requests, NULL), "goal is null");
  gangfit_move_plan_free(NULL);
}

static void a_plan_that_the_host_built_is_checked(fixture* f) {
  crowd c;
  fill(f, &c);
  const gangfit_moved_pod pods[] = {{add("large-0"), add("n0"), add("n1"), {0, 0}},
                                    {add("small-0"), add("n1"), add("n2"), {0, 0}}};
  const gangfit_move_step large = {add("large"), {0, 1}};
  const gangfit_move_step small = {add("small"), {1, 1}};
  gangfit_move_step steps[] = {small, large};
  const gangfit_move_plan plan = {.size = sizeof plan,
                                  .strings = strings,
                                  .steps = GANGFIT_ARRAY(steps, 2),
                                  .pods = GANGFIT_ARRAY(pods, 2),
                                  .verdict = GANGFIT_MOVE_PLANNED,
                                  .cost = 2};
  CHECK_OK(gangfit_session_check_moves(f->session, &c.goal, c.requests, &plan));
  steps[0] = large;
  steps[1] = small;
  CHECK_FAILS(gangfit_session_check_moves(f->session, &c.goal, c.requests, &plan),
              GANGFIT_FAILED_PRECONDITION, "step 1");
  steps[1].pods.count = 2;
  CHECK_REFUSED(gangfit_session_check_moves(f->session, &c.goal, c.requests, &plan),
                "move plan: steps[1]: range [1, 3) is outside the 2 pods");
}

static void a_dump_has_the_goal_and_what_may_move(fixture* f) {
  crowd c;
  fill(f, &c);
  const char* json = NULL;
  CHECK_OK(gangfit_session_dump_moves(f->session, &c.goal, c.requests, NULL, &json));
  CHECK(strstr(json, "\"goal\"") != NULL && strstr(json, "\"singly\"") != NULL);
  gangfit_json_free(json);
}

static void moves_are_a_remedy_only_with_the_running_gangs(fixture* f) {
  crowd c;
  fill(f, &c);
  c.requests.count = 2;
  const char* json = NULL;
  CHECK_OK(gangfit_session_explain_with_moves(f->session, &f->gang, NULL, c.requests, &json));
  CHECK(strstr(json, "\"steps\"") != NULL && strstr(json, "\"small-0\"") != NULL);
  gangfit_json_free(json);
  CHECK_OK(gangfit_session_explain(f->session, &f->gang, NULL, &json));
  CHECK(strstr(json, "\"steps\"") == NULL);
  gangfit_json_free(json);
}

int main(void) {
  run(a_chain_empties_a_node);
  run(a_gang_fits_after_a_move);
  run(a_goal_out_of_reach_is_a_verdict);
  run(a_timeout_or_a_cancel_flag_ends_the_search);
  run(a_malformed_gang_stays_unless_it_is_the_goal);
  run(a_malformed_goal_is_refused);
  run(a_plan_that_the_host_built_is_checked);
  run(a_dump_has_the_goal_and_what_may_move);
  run(moves_are_a_remedy_only_with_the_running_gangs);
  return 0;
}
