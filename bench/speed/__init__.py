"""How fast goalq runs, beside its peers. bench/README.md gives the method."""
