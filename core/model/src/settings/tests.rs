//! Tests of reading settings.
