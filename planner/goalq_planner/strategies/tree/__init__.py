"""Tree search over lines of thought, by beam search or LATS."""
