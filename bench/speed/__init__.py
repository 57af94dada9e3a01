"""How fast goalq runs, beside its peers. docs/performance.md gives the method."""
