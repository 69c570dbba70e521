"""The end-to-end tests' harness: building programs, and running them under clgdb."""
