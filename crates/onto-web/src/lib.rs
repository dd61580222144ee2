//! The web console of OntoWorld.
