"""Seeded random graphs, as a mapping from each step to its dependencies."""

from itertools import count


def any_graph(rng, size):
    density = rng.choice([0.05, 0.15, 0.4])
    return {f"s{i}": [f"s{j}" for j in range(i) if rng.random() < density] for i in range(size)}


def series_parallel(rng, size):
    graph, numbers = {}, count()

    def grow(size, after):
        if size == 1:
            graph[name := f"s{next(numbers)}"] = list(after)
            return [name]
        left = rng.randint(1, size - 1)
        if rng.random() < 0.5:
            return grow(size - left, grow(left, after))
        return grow(left, after) + grow(size - left, after)

    grow(size, [])
    return graph


def random_graph(rng, largest):
    return rng.choice([any_graph, series_parallel])(rng, rng.randint(1, largest))


def ancestors(graph, step):
    found, pending = set(), list(graph[step])
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += graph[name]
    return found


def assert_ran_once_in_order(graph, order):
    assert sorted(order) == sorted(graph)
    assert all(order.index(needed) < order.index(name) for name in graph for needed in graph[name])
