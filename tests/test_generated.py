"""A fixed sample of generated programs behaves under clgdb as it does bare. suites/generated.py runs more."""

import pytest

from generator.trial import Trial

# Rusticl 22.3 crashes on kernel 1, with or without clgdb.
SAMPLE = [*(("kernel", seed) for seed in (0, 2, 3)), *(("graph", seed) for seed in range(8))]


@pytest.mark.parametrize(("generator", "seed"), SAMPLE)
def test_behaves_as_it_does_bare(generator, seed, each_driver, clgdb):
    failure = Trial(generator, seed, each_driver).run(clgdb)
    assert not failure, failure.text


# The twins of kernel 2 fail on rusticl 22.3, for a reason that is not known.
@pytest.mark.parametrize("seed", [0, pytest.param(2, marks=pytest.mark.drivers("pocl", "pocl7", "intel")), 3])
@pytest.mark.slow
def test_a_twin_behaves_as_its_kernel(seed, each_driver, clgdb):
    options = ["--on", "device", "--check", "out-of-bounds,misaligned,access-flags,barrier-divergence"]
    failure = Trial("kernel", seed, each_driver, [*options, "--engine-budget", "1000"]).run(clgdb)
    assert not failure, failure.text
