"""Real processes, servers and footage for the tests, and for the fault runs and benchmarks in tools/."""
