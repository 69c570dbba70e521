"""Moves 32 charged molecules of two atoms for five steps with OpenMM, and prints energies and positions."""

import itertools

import numpy
import openmm

system, bonds, pairs = openmm.System(), openmm.HarmonicBondForce(), openmm.NonbondedForce()
system.setDefaultPeriodicBoxVectors((2, 0, 0), (0, 2, 0), (0, 0, 2))
pairs.setNonbondedMethod(openmm.NonbondedForce.CutoffPeriodic)
pairs.setCutoffDistance(0.9)
positions = []
for x, y, z in itertools.product(range(4), range(4), range(2)):
    for charge, shift in [(0.3, 0), (-0.3, 0.12)]:
        atom = system.addParticle(16)
        pairs.addParticle(charge, 0.3, 0.5)
        positions.append((x / 2, y / 2, z + shift))
    bonds.addBond(atom - 1, atom, 0.11, 20000)
    pairs.addException(atom - 1, atom, 0, 1, 0)
system.addForce(bonds)
system.addForce(pairs)

integrator = openmm.VerletIntegrator(0.001)
context = openmm.Context(system, integrator, openmm.Platform.getPlatformByName("OpenCL"))
context.setPositions(positions + numpy.random.default_rng(1).uniform(-0.02, 0.02, (len(positions), 3)))
integrator.step(5)
state = context.getState(getEnergy=True, getPositions=True)
energies = state.getPotentialEnergy(), state.getKineticEnergy()
print("energies", *(energy.value_in_unit(openmm.unit.kilojoule_per_mole) for energy in energies))
print("positions", *state.getPositions(asNumpy=True).value_in_unit(openmm.unit.nanometer).flat)
