"""The measures, by the names that `--only` takes."""

from bench.speed.measures import empty_steps, fan_out, growth, lookups, model_calls, public_graphs, start_up

MEASURES = {
    "asynchow": public_graphs.ASYNCHOW,
    "wfinstances": public_graphs.WFINSTANCES,
    "named": public_graphs.NAMED_GRAPHS,
    "fan-out": fan_out.FAN_OUT,
    "chain": empty_steps.CHAIN,
    "throughput": empty_steps.THROUGHPUT,
    "pinned": empty_steps.SETTINGS,
    "servers": empty_steps.SERVERS,
    "scaling": model_calls.SCALING,
    "memory": model_calls.MEMORY,
    "plan-size": growth.PLAN_SIZE,
    "stored": growth.STORED,
    "start-up": start_up.START_UP,
    "lookups": lookups.LOOKUPS,
}
