"""Public tasks (NESTFUL, ACEBench, tau-bench retail), run by goalq and by an ordinary agent loop."""
