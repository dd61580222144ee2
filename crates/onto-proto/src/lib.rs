//! The gRPC messages of OntoWorld, and their conversions.
