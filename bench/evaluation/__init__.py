"""Goals with known answers, for measuring a model and a strategy together."""
