"""The peers. Each module is a process of its own, which imports that peer alone."""
