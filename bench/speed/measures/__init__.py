"""The measures, by the names that `--only` takes."""

from bench.speed.measures import empty_steps, public_graphs

MEASURES = {
    "asynchow": public_graphs.ASYNCHOW,
    "wfinstances": public_graphs.WFINSTANCES,
    "named": public_graphs.NAMED_GRAPHS,
    "chain": empty_steps.CHAIN,
    "throughput": empty_steps.THROUGHPUT,
}
