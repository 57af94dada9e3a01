"""The measures, by the names that `--only` takes."""

from bench.speed.measures import empty_steps, growth, lookups, model_calls, public_graphs, start_up

MEASURES = {
    "asynchow": public_graphs.ASYNCHOW,
    "wfinstances": public_graphs.WFINSTANCES,
    "named": public_graphs.NAMED_GRAPHS,
    "chain": empty_steps.CHAIN,
    "throughput": empty_steps.THROUGHPUT,
    "pinned": empty_steps.PINNED,
    "scaling": model_calls.SCALING,
    "memory": model_calls.MEMORY,
    "plan-size": growth.PLAN_SIZE,
    "stored": growth.STORED,
    "start-up": start_up.START_UP,
    "lookups": lookups.LOOKUPS,
}
