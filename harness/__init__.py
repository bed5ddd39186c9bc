"""What the tests and the benchmarks share: real servers on loopback, and footage whose truth is known."""
