//! What every surface of an OntoWorld server shares: sign-in, limits and metrics.
