"""Seeded generators of correct OpenCL programs, which must behave under clgdb as they do bare."""
