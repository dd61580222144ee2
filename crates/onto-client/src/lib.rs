//! Connects to any OntoWorld store, and is the client of a server.
