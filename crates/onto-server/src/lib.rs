//! The OntoWorld server: gRPC, Flight SQL, Iceberg REST and Nessie on one port.
